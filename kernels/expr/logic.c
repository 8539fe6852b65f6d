#include "kernels/expr/logic.h"

#include <math.h>

static struct ternary ternary_of(struct condition condition) {
    return (struct ternary){condition.truth, condition.validity};
}

static struct condition any_condition(struct ternary ternary) {
    return (struct condition){.truth = ternary.truth, .validity = ternary.validity};
}

static uniqd_type type_of_x(const struct checker *checker) {
    return checker->inputs[SIDE_A].array->type;
}

static bool is_scalar_x(const struct checker *checker, const struct stack_entry *entry) {
    return entry->kind == ELEMENT && !has_two(checker) && type_of_x(checker) != UNIQD_RECORD &&
           !is_complex(entry);
}

/* Like the truth, the interval means nothing for an x that makes the condition unknown. */
static struct condition x_passes(const struct checker *checker, struct condition condition,
                                 uniqd_comparison comparison, long double value) {
    return (struct condition){condition.truth, condition.validity, X_IN_INTERVAL,
                              interval_passing(type_of_x(checker), comparison, value, false)};
}

struct condition condition_of(struct checker *checker, const struct stack_entry *entry) {
    if (entry->condition.form != ANYTHING || entry->syntax.selecting) return entry->condition;
    if (entry->kind != NUMBER && (entry->group.count > 1 || is_complex(entry)))
        return any_condition(group_truth(checker->code, entry->group));
    const struct condition condition = {.truth = truth_of(checker->code, value_in(checker, entry)),
                                        .validity = validity_in(entry)};
    return is_scalar_x(checker, entry) ? x_passes(checker, condition, UNIQD_NE, 0) : condition;
}

static struct condition opposite(const struct checker *checker, struct condition condition) {
    struct condition result = {.truth = EMIT(checker->code, OP_NOT, false, condition.truth),
                               .validity = condition.validity};
    if (condition.form == X_IN_INTERVAL) {
        result.form = X_IN_INTERVAL;
        result.interval = interval_complement(type_of_x(checker), condition.interval);
    }
    return result;
}

struct stack_entry combine(struct checker *checker, enum opcode opcode,
                           const struct stack_entry *left, struct condition b) {
    if (left->kind == NOTHING) return truth_entry(b);
    const struct condition a = condition_of(checker, left);
    struct condition both =
        any_condition(ternary_join(checker->code, opcode, ternary_of(a), ternary_of(b)));
    if (a.form != X_IN_INTERVAL || b.form != X_IN_INTERVAL ||
        !validity_is_same(a.validity, b.validity))
        return truth_entry(both);

    const uniqd_type type = type_of_x(checker);
    if (opcode == OP_AND) {
        if (interval_intersect(type, a.interval, b.interval, &both.interval))
            both.form = X_IN_INTERVAL;
    } else if (interval_intersect(type, interval_complement(type, a.interval),
                                  interval_complement(type, b.interval), &both.interval)) {
        both.form = X_IN_INTERVAL;
        both.interval = interval_complement(type, both.interval);
    }
    return truth_entry(both);
}

struct stack_entry negated(struct checker *checker, const struct stack_entry *entry) {
    return truth_entry(opposite(checker, condition_of(checker, entry)));
}

struct stack_entry joined(struct checker *checker, const struct stack_entry *left,
                          const struct stack_entry *right) {
    const struct term *term = checker->term;
    const bool is_and = term->kind == TERM_AND;
    struct stack_entry both =
        combine(checker, is_and ? OP_AND : OP_OR, left, condition_of(checker, right));
    /* Python's `and` gives its left operand only if that is 0. */
    if (term->token.kind == TOKEN_WORD && !(holds_truth(right) && (is_and || holds_truth(left))))
        both.syntax.selecting = term;
    return both;
}

static struct ir_value classification(struct checker *checker, int question,
                                      const struct stack_entry *entry) {
    struct code *code = checker->code;
    if (is_complex(entry) && question != IS_NULL)
        return classify_member(code, question, entry->group.side, entry->group.members);
    const struct value value = is_complex(entry) ? entry->value : value_in(checker, entry);
    if (question == IS_NULL) return is_missing(code, validity_in(entry));
    return missing_as_nan(code, question,
                          (struct ternary){classify(code, question, value), validity_in(entry)});
}

struct condition classified(struct checker *checker, int question,
                            const struct stack_entry *entry) {
    struct condition condition = {.truth = classification(checker, question, entry)};
    if (question == IS_NULL && type_is_time(type_of_x(checker))) question = OP_IS_NAN;
    if (!is_scalar_x(checker, entry) || question == OP_IS_INF || question == IS_NULL)
        return condition;
    const uniqd_type type = type_of_x(checker);
    condition.form = X_IN_INTERVAL;
    if (question == OP_IS_NAN) condition.interval = interval_passing(type, UNIQD_EQ, NAN, true);
    else
        interval_intersect(type, interval_passing(type, UNIQD_GT, -INFINITY, false),
                           interval_passing(type, UNIQD_LT, INFINITY, false), &condition.interval);
    return condition;
}

/* Whether each text stands beside another. */
static bool texts_line_up(struct checker *checker, struct member_group a, struct member_group b) {
    for (unsigned i = 0; i < a.count; i++) {
        if ((a.members[i].type == UNIQD_TEXT) != (b.members[i].type == UNIQD_TEXT)) return false;
        checker->code->text.compares_columns |= a.members[i].type == UNIQD_TEXT;
    }
    return true;
}

static struct ir_value compare_texts(struct checker *checker, uniqd_comparison comparison,
                                     const struct stack_entry *a, const struct stack_entry *b) {
    const struct value left = value_in(checker, a), right = value_in(checker, b);
    if (type_is_time(member_type(a)) || type_is_time(member_type(b)))
        FAIL(checker, "this compares a time with text; give a date as a count of the array's unit");
    else if (!is_text(a) || !is_text(b))
        FAIL(checker, "this compares text with a number; text in an expression is written in "
                      "quotes, and a number without");
    else if (is_ordering(comparison))
        FAIL(checker, "text has no order in an expression; it takes only ==, != and in");
    checker->code->text.compares_columns |= !a->is_string && !b->is_string;
    return compare(checker->code, comparison, left, right);
}

static struct condition compare_groups(struct checker *checker, uniqd_comparison comparison,
                                       struct member_group a, struct member_group b) {
    struct condition same = {.truth = known(0)};
    if (comparison != UNIQD_EQ && comparison != UNIQD_NE)
        FAIL(checker, "records and arrays compare only with == and !=; pick a field to order by");
    else if (a.count != b.count) FAIL(checker, "this compares %u values with %u", a.count, b.count);
    else if (!texts_line_up(checker, a, b)) FAIL(checker, "this compares text with a number");
    else same = any_condition(groups_equal(checker->code, a, b));
    return comparison == UNIQD_NE ? opposite(checker, same) : same;
}

struct condition compared(struct checker *checker, uniqd_comparison comparison,
                          const struct stack_entry *a, const struct stack_entry *b) {
    struct condition condition = {.validity = validity_in_both(checker, a, b)};
    if (a->kind != NUMBER && b->kind != NUMBER && a->group.count + b->group.count > 2) {
        condition = compare_groups(checker, comparison, a->group, b->group);
    } else if (is_text(a) || is_text(b)) {
        condition.truth = compare_texts(checker, comparison, a, b);
    } else if ((is_complex(a) || is_complex(b)) && is_ordering(comparison)) {
        FAIL(checker, "complex numbers have no order; compare abs(x), x.real or x.imag");
    } else if (is_complex(a) || is_complex(b)) {
        const struct complex_value left = parts_in(checker, a), right = parts_in(checker, b);
        condition.truth = complex_compare(checker->code, comparison, left, right);
    } else {
        const struct value left = number_in(checker, a), right = number_in(checker, b);
        condition.truth = compare(checker->code, comparison, left, right);
        if (is_scalar_x(checker, a) && right.is_literal)
            return x_passes(checker, condition, comparison, known_number(right));
        if (is_scalar_x(checker, b) && left.is_literal)
            return x_passes(checker, condition, mirrored(comparison), known_number(left));
    }
    if (comparison == UNIQD_EQ && a->kind == ELEMENT && b->kind == ELEMENT &&
        a->group.side != b->group.side && !condition.validity.kind)
        condition.form = A_EQUALS_B;
    return condition;
}

struct stack_entry linked(struct checker *checker, const struct stack_entry *chain,
                          const struct stack_entry *a, const struct stack_entry *b) {
    const struct term *term = checker->term;
    check_compared(&checker->text, a->syntax, chain->latest);
    check_compared(&checker->text, b->syntax, false);
    if (chain->latest)
        check_link(&checker->text, term, chain->latest, holds_truth(b) && !holds_truth(a));
    struct stack_entry result =
        combine(checker, OP_AND, chain, compared(checker, term->detail, a, b));
    result.latest = term->detail;
    return result;
}

struct condition settled(const struct checker *checker, struct condition condition) {
    const uniqd_type type = type_of_x(checker);
    if (condition.validity.kind && condition.form == X_IN_INTERVAL &&
        !interval_intersect(type, condition.interval, interval_passing(type, UNIQD_NE, NAN, true),
                            &condition.interval))
        condition.form = ANYTHING;
    condition.truth = is_true(checker->code, ternary_of(condition));
    condition.validity = (struct validity){0};
    return condition;
}
