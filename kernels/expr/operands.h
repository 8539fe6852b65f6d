/* The checker's stack: literals, elements and their parts, and reading those as numbers. */
#pragma once

#include "kernels/expr/ambiguity.h"
#include "kernels/expr/condition.h"
#include "kernels/expr/elements.h"

/* Only so many members are kept for a second use, since each then holds a column. */
enum { KEPT_MEMBERS = 8 };

/* One entry of the stack. Members are read only once they are used as a number. */
struct stack_entry {
    enum { NOTHING, ELEMENT, ARRAY, MEMBER, NUMBER } kind;
    struct member_group group; /* empty for a number */
    struct value value;
    bool is_string;             /* so the value is its code */
    struct condition condition; /* of a truth; the validity is that of any number */
    struct syntax syntax;
    uniqd_comparison latest; /* of a chain's truth so far */
};

struct checker {
    struct text text;
    struct code *code;
    const uniqd_predicate *predicate;
    const struct expr_input *inputs;
    const struct term *term;
    struct value kept[2][KEPT_MEMBERS];
};

#define FAIL(checker, ...) text_fail(&(checker)->text, (checker)->term->token.place, __VA_ARGS__)

struct stack_entry number_entry(struct value value, struct validity validity);
struct stack_entry truth_entry(struct condition condition);

/* For one number or text. */
struct validity validity_in(const struct stack_entry *entry);
struct validity validity_in_both(struct checker *checker, const struct stack_entry *a,
                                 const struct stack_entry *b);

/* UNIQD_NO_TYPE unless it is one member. */
uniqd_type member_type(const struct stack_entry *entry);
/* Only a member can be complex, since nothing computes such a number. */
bool is_complex(const struct stack_entry *entry);
bool is_text(const struct stack_entry *entry);
bool holds_truth(const struct stack_entry *entry);

/* A number, or the code of a text. */
struct value value_in(struct checker *checker, const struct stack_entry *entry);
struct value number_in(struct checker *checker, const struct stack_entry *entry);
struct complex_value parts_in(struct checker *checker, const struct stack_entry *entry);

struct stack_entry literal(const struct term *term);
struct stack_entry string_or_date(struct checker *checker);
bool has_two(const struct checker *checker);
struct stack_entry element_named(struct checker *checker, const struct token *name);
void select_field(struct checker *checker, struct stack_entry *entry);
void select_index(struct checker *checker, struct stack_entry *entry, uint64_t index);
struct stack_entry parameter(struct checker *checker, uint64_t index);
