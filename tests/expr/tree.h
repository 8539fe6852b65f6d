/* Expressions as trees, and their values by docs/expressions.md, sharing nothing with kernels/. */
#pragma once

#include "proto/model/array.h"

/* tag, spelling, precedence (0 for a function), operands */
#define FORMS(X)                                                                                   \
    X(OR, "||", 1, 2)                                                                              \
    X(AND, "&&", 2, 2)                                                                             \
    X(NOT, "not ", 3, 1)                                                                           \
    X(BIT_OR, "|", 5, 2)                                                                           \
    X(BIT_XOR, "^", 6, 2)                                                                          \
    X(BIT_AND, "&", 7, 2)                                                                          \
    X(LEFT, "<<", 8, 2)                                                                            \
    X(RIGHT, ">>", 8, 2)                                                                           \
    X(INVERT, "~", 11, 1)                                                                          \
    X(PLUS, "+", 9, 2)                                                                             \
    X(MINUS, "-", 9, 2)                                                                            \
    X(TIMES, "*", 10, 2)                                                                           \
    X(OVER, "/", 10, 2)                                                                            \
    X(FLOOR_OVER, "//", 10, 2)                                                                     \
    X(MODULO, "%", 10, 2)                                                                          \
    X(DIV, "div", 0, 2)                                                                            \
    X(REM, "rem", 0, 2)                                                                            \
    X(MIN, "min", 0, 2)                                                                            \
    X(MAX, "max", 0, 2)                                                                            \
    X(NEGATE, "-", 11, 1)                                                                          \
    X(ABS, "abs", 0, 1)                                                                            \
    X(FLOOR, "floor", 0, 1)                                                                        \
    X(CAST, "", 0, 1)                                                                              \
    X(ISNAN, "isnan", 0, 1)                                                                        \
    X(ISINF, "isinf", 0, 1)                                                                        \
    X(ISFINITE, "isfinite", 0, 1)                                                                  \
    X(CHAIN, "", 4, 0)                                                                             \
    X(IN, "", 4, 0)                                                                                \
    X(LITERAL, "", 0, 0)                                                                           \
    X(MEMBER, "", 0, 0)

#define AS_FORM(tag, ...) FORM_##tag,
enum node_form { FORMS(AS_FORM) };

enum { MAX_CHILDREN = 3 };

struct node {
    enum node_form form;
    unsigned child_count;
    const struct node *children[MAX_CHILDREN];
    uniqd_comparison comparisons[MAX_CHILDREN]; /* of each child with the one before */
    uniqd_type cast;
    uniqd_scalar literal;
    unsigned side, index; /* of a member */
    struct member member;
};

struct typed_number {
    long double value;
    uniqd_type type; /* I64 or U64 for every integer */
    bool is_literal, is_signed;
    uniqd_type narrow; /* BOOL, U8, U16 or U32, if ~ inverts only those bits */
};

bool is_real(struct typed_number number);

/* Whether the language refuses this arithmetic on two integers. */
bool is_refused(enum node_form form, struct typed_number a, struct typed_number b);

/* elements are x, or a and b. */
struct typed_number evaluate(const struct node *node, const char *const elements[2]);
