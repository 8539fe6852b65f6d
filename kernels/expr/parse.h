/* Turns an expression's text into terms in postfix order, for a machine with a stack. */
#pragma once

#include "kernels/expr/text.h"

enum { MAX_DEPTH = 64 };
enum { IS_NULL = -1 };

enum term_kind {
    /* These push. */
    TERM_NUMBER, /* detail: UNIQD_BOOL for true and false */
    TERM_DATE,   /* or a string, which is text unless a client puts a date's number in its place */
    TERM_PARAMETER,
    TERM_NAME,
    /* These replace the top. */
    TERM_BRACKETS,
    TERM_FIELD,
    TERM_INDEX,
    TERM_PLUS,
    TERM_NEGATE,
    TERM_INVERT,
    TERM_ABS,
    TERM_FLOOR,
    TERM_CAST,     /* detail: a uniqd_type */
    TERM_CLASSIFY, /* detail: an opcode, or IS_NULL */
    TERM_NOT,
    /* These replace the top two. */
    TERM_ARITHMETIC, /* detail: an enum arithmetic */
    TERM_AND,
    TERM_OR,
    /* A chain of comparisons keeps its truth so far under its latest operand. */
    TERM_CHAIN,     /* a -> nothing, a */
    TERM_LINK,      /* t, a, b -> t and a < b, b; detail: a uniqd_comparison */
    TERM_LIST,      /* -> nothing */
    TERM_ITEM,      /* a, u, b -> a, u or a == b */
    TERM_END_LIST,  /* t, a, u -> t and u, a */
    TERM_END_CHAIN, /* t, a -> t */
};

struct term {
    enum term_kind kind;
    int detail;
    struct token token;
};

/* How many terms parse() may write for the text. */
size_t most_terms(const char *text);

/* Gives the number of terms, which mean nothing if it leaves a mistake in the text. */
size_t parse(struct text *text, struct term *terms);
