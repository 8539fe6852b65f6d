#include "kernels/expr/sema.h"

#include <stdlib.h>

#include "kernels/expr/arithmetic.h"
#include "kernels/expr/logic.h"
#include "proto/util/error.h"

static struct value calculated(struct checker *checker, enum arithmetic how,
                               const struct stack_entry *left, const struct stack_entry *right) {
    const struct value a = number_in(checker, left), b = number_in(checker, right);
    const bool floats = is_float(a) || is_float(b);
    if (floats && how >= BIT_AND)
        FAIL(checker, "this operator takes integers, not floats; cast, as in i64(x), or bracket "
                      "each test, as in (x > 1) & (x < 5)");
    if (!floats) check_integers(&checker->text, checker->term, a, b);
    return checker->text.status ? a : calculate(checker->code, how, a, b);
}

/* As in NumPy, &, | and ^ of two truths give a truth. */
static struct stack_entry operated(struct checker *checker, const struct stack_entry *left,
                                   const struct stack_entry *right) {
    const enum arithmetic how = checker->term->detail;
    const struct validity both = validity_in_both(checker, left, right);
    if (!is_bitwise(how)) return number_entry(calculated(checker, how, left, right), both);
    struct stack_entry result;
    if (!holds_truth(left) || !holds_truth(right))
        result = number_entry(calculated(checker, how, left, right), both);
    else if (how == BIT_XOR)
        result = number_entry(
            cast(checker->code, calculated(checker, how, left, right), UNIQD_BOOL), both);
    else
        result =
            combine(checker, how == BIT_AND ? OP_AND : OP_OR, left, condition_of(checker, right));
    result.syntax.bitwise = checker->term;
    result.syntax.joins_truth = holds_truth(left) || left->syntax.joins_truth ||
                                holds_truth(right) || right->syntax.joins_truth;
    return result;
}

static struct value transformed(struct checker *checker, struct value value) {
    struct code *code = checker->code;
    switch (checker->term->kind) {
    case TERM_ABS: return absolute(code, value);
    case TERM_FLOOR: return round_down(code, value);
    case TERM_CAST: return cast(code, value, (uniqd_type)checker->term->detail);
    case TERM_NEGATE:
        if (value.is_literal && !is_float(value) && known_integer(value) > (key)1 << 63)
            FAIL(checker, "this integer is below the lowest i64; a float is written like -1e19");
        return negate(code, value);
    case TERM_INVERT:
        if (!is_float(value)) return invert(code, value);
        FAIL(checker, "~ takes an integer, not a float; cast, as in i64(x)");
        return value;
    default: return value;
    }
}

static struct stack_entry unary(struct checker *checker, const struct stack_entry *entry) {
    const struct term *term = checker->term;
    if (term->kind == TERM_INVERT && holds_truth(entry)) return negated(checker, entry);
    if (term->kind == TERM_CAST && term->detail == UNIQD_BOOL &&
        (entry->syntax.selecting || is_complex(entry) || is_text(entry)))
        return truth_entry(condition_of(checker, entry));
    if (term->kind == TERM_ABS && is_complex(entry))
        return number_entry(complex_absolute(checker->code, parts_in(checker, entry)),
                            validity_in(entry));
    return number_entry(transformed(checker, number_in(checker, entry)), validity_in(entry));
}

/* Gives the new top of the stack. */
static struct stack_entry *apply(struct checker *checker, struct stack_entry *top) {
    const struct term *term = checker->term;
    switch (term->kind) {
    case TERM_NUMBER: top[1] = literal(term); return top + 1;
    case TERM_DATE: top[1] = string_or_date(checker); return top + 1;
    case TERM_PARAMETER: top[1] = parameter(checker, term->token.number.as.u); return top + 1;
    case TERM_NAME: top[1] = element_named(checker, &term->token); return top + 1;
    case TERM_BRACKETS:
        top->syntax = (struct syntax){.selecting = top->syntax.selecting};
        return top;
    case TERM_FIELD: select_field(checker, top); return top;
    case TERM_INDEX: select_index(checker, top, term->token.number.as.u); return top;
    case TERM_CLASSIFY: *top = truth_entry(classified(checker, term->detail, top)); return top;
    case TERM_NOT:
        check_compared(&checker->text, top->syntax, false);
        *top = negated(checker, top);
        return top;
    case TERM_ARITHMETIC: top[-1] = operated(checker, top - 1, top); return top - 1;
    case TERM_AND:
    case TERM_OR: top[-1] = joined(checker, top - 1, top); return top - 1;
    case TERM_CHAIN:
        top[1] = *top;
        *top = (struct stack_entry){.kind = NOTHING};
        return top + 1;
    case TERM_LINK:
        top[-2] = linked(checker, top - 2, top - 1, top);
        top[-1] = *top;
        return top - 1;
    case TERM_LIST:
        check_compared(&checker->text, top->syntax, top[-1].latest);
        top[1] = (struct stack_entry){.kind = NOTHING};
        return top + 1;
    case TERM_ITEM:
        top[-1] = combine(checker, OP_OR, top - 1, compared(checker, UNIQD_EQ, top - 2, top));
        return top - 1;
    case TERM_END_LIST:
        top[-2] = combine(checker, OP_AND, top - 2, condition_of(checker, top));
        return top - 1;
    case TERM_END_CHAIN: return top - 1;
    default: *top = unary(checker, top); return top;
    }
}

static uniqd_status check_terms(struct checker *checker, const struct term *terms, size_t count,
                                struct condition *out) {
    struct stack_entry *stack = calloc(count + 1, sizeof *stack), *top = stack;
    if (!stack)
        return error_set(checker->text.err, UNIQD_E_NOMEM, "no host memory for an expression");
    for (size_t i = 0; i < count && !checker->text.status && !checker->code->status; i++) {
        checker->term = &terms[i];
        top = apply(checker, top);
    }
    /* code_finish() reports what went wrong with the code. */
    if (checker->code->status) *out = (struct condition){0};
    else if (!checker->text.status) *out = settled(checker, condition_of(checker, top));
    free(stack);
    return checker->text.status;
}

uniqd_status check_expression(struct code *code, const uniqd_predicate *predicate,
                              const struct expr_input inputs[2], struct condition *out,
                              uniqd_error *err) {
    struct checker checker = {.text = {.start = predicate->text, .err = err},
                              .code = code,
                              .predicate = predicate,
                              .inputs = inputs};
    struct term *terms = malloc(most_terms(predicate->text) * sizeof *terms);
    if (!terms) return error_set(err, UNIQD_E_NOMEM, "no host memory for an expression");
    const size_t count = parse(&checker.text, terms);
    uniqd_status status = checker.text.status;
    if (status == UNIQD_OK) status = check_terms(&checker, terms, count, out);
    free(terms);
    return status;
}
