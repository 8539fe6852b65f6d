#include "kernels/expr/sema.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "kernels/expr/ambiguity.h"
#include "kernels/expr/arithmetic.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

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

/* The stack */

static struct stack_entry number_entry(struct value value, struct validity validity) {
    return (struct stack_entry){.kind = NUMBER, .value = value, .condition.validity = validity};
}

/* For one number or text. */
static struct validity validity_in(const struct stack_entry *entry) {
    const struct member_group group = entry->group;
    return group.members ? member_validity(group.side, group.members) : entry->condition.validity;
}

static struct validity validity_in_both(struct checker *checker, const struct stack_entry *a,
                                        const struct stack_entry *b) {
    return validity_of_both(checker->code, validity_in(a), validity_in(b));
}

static struct ternary ternary_of(struct condition condition) {
    return (struct ternary){condition.truth, condition.validity};
}

static struct condition any_condition(struct ternary ternary) {
    return (struct condition){.truth = ternary.truth, .validity = ternary.validity};
}

static struct stack_entry truth_entry(struct condition condition) {
    return (struct stack_entry){
        .kind = NUMBER, .value = truth_value(condition.truth), .condition = condition};
}

/* UNIQD_NO_TYPE unless it is one member. */
static uniqd_type member_type(const struct stack_entry *entry) {
    return entry->group.members && entry->group.count == 1 ? entry->group.members->type
                                                           : UNIQD_NO_TYPE;
}

/* Only a member can be complex, since nothing computes such a number. */
static bool is_complex(const struct stack_entry *entry) {
    return type_is_complex(member_type(entry));
}

static bool is_text(const struct stack_entry *entry) {
    return entry->is_string || member_type(entry) == UNIQD_TEXT;
}

/* A number, or the code of a text. */
static struct value value_in(struct checker *checker, const struct stack_entry *entry) {
    check_numeric(&checker->text, entry->syntax);
    if (!entry->group.members) return entry->value;
    const struct member_group group = entry->group;
    if (group.count > 1)
        FAIL(checker, "this needs one number, but is given %u; pick one, as in %s", group.count,
             entry->kind == ELEMENT ? "x.name or x[0]" : "x.name[0]");
    if (type_is_complex(group.members->type)) {
        FAIL(checker, "a complex number takes only ==, !=, in, abs, bool, isnan, isinf and "
                      "isfinite; for the rest use its parts, as in x.real and x.imag");
        return member_value(checker->code, group.side, real_part(*group.members));
    }
    const ptrdiff_t index = group.members - checker->inputs[group.side].whole.members;
    if (index >= KEPT_MEMBERS) return member_value(checker->code, group.side, *group.members);
    struct value *kept = &checker->kept[group.side][index];
    if (!kept->type) *kept = member_value(checker->code, group.side, *group.members);
    return *kept;
}

static struct value number_in(struct checker *checker, const struct stack_entry *entry) {
    if (is_text(entry))
        FAIL(checker, "text is no number; it takes only ==, !=, in, bool and isnull");
    return value_in(checker, entry);
}

static struct complex_value parts_in(struct checker *checker, const struct stack_entry *entry) {
    const struct member_group group = entry->group;
    return group.members && is_complex(entry)
               ? member_parts(checker->code, group.side, *group.members)
               : as_complex(number_in(checker, entry));
}

static bool holds_truth(const struct stack_entry *entry) {
    const struct member_group group = entry->group;
    if (group.members) return group.count == 1 && group.members->type == UNIQD_BOOL;
    return is_truth(entry->value) && !entry->syntax.selecting;
}

static struct stack_entry literal(const struct term *term) {
    struct value value = literal_value(term->token.number);
    value.narrow = term->detail;
    return number_entry(value, (struct validity){0});
}

static struct stack_entry string_or_date(struct checker *checker) {
    const struct token *token = &checker->term->token;
    char string[UNIQD_MAX_TEXT] = "";
    if (token->kind == TOKEN_STRING) token_unquote(token, string);
    else
        FAIL(checker, "this looks like a date, which only uniqctl reads; give its count of the "
                      "array's unit since 1970, or to subtract, put spaces around the -");
    const uniqd_scalar code = {UNIQD_SIGNED, .as.i = code_literal(checker->code, string)};
    return (struct stack_entry){NUMBER, .value = literal_value(code), .is_string = true};
}

/* Elements and their parts */

static bool has_two(const struct checker *checker) { return checker->inputs[SIDE_B].array; }

static struct stack_entry element_named(struct checker *checker, const struct token *name) {
    const enum side side = has_two(checker) && token_is(name, "b") ? SIDE_B : SIDE_A;
    if (side == SIDE_A && !token_is(name, has_two(checker) ? "a" : "x"))
        FAIL(checker, "unknown name; this operation %s",
             has_two(checker) ? "compares two elements, called a and b, with fields such as a.name"
                              : "tests one element, called x, with fields such as x.name");
    return (struct stack_entry){.kind = ELEMENT, .group = checker->inputs[side].whole};
}

static void refuse_field(struct checker *checker, const uniqd_record *record) {
    char names[128] = "";
    size_t used = 0;
    for (uint32_t i = 0; i < record->field_count && used < sizeof names; i++) {
        const char *name = record->fields[i].name;
        if (name && *name)
            used += (size_t)snprintf(names + used, sizeof names - used, ", %s", name);
    }
    if (!used) FAIL(checker, "this record's fields have no names; use an index, as in x[0]");
    else
        FAIL(checker, "no such field; there are %s%s", names + 2, used < sizeof names ? "" : "...");
}

/* As in NumPy, a real number has both parts too, so one expression serves arrays of either kind. */
static void select_part(struct checker *checker, struct stack_entry *entry) {
    const struct token *name = &checker->term->token;
    const struct validity validity = validity_in(entry);
    if (token_names(name, "real")) *entry = number_entry(parts_in(checker, entry).real, validity);
    else if (token_names(name, "imag"))
        *entry = number_entry(parts_in(checker, entry).imaginary, validity);
    else FAIL(checker, "only a record has fields; a number has the parts real and imag");
}

static void select_field(struct checker *checker, struct stack_entry *entry) {
    const uniqd_array *array = checker->inputs[entry->group.side].array;
    if (entry->kind != ELEMENT || array_value_type(array) != UNIQD_RECORD) {
        select_part(checker, entry);
        return;
    }
    const uniqd_record *record = array->record;
    for (uint32_t i = 0; i < record->field_count; i++) {
        const uniqd_field *field = &record->fields[i];
        if (type_is_auxiliary(field->type)) continue;
        entry->group.count = MAX(field->count, 1);
        entry->kind = field->count ? ARRAY : MEMBER;
        if (field->name && *field->name && token_names(&checker->term->token, field->name)) return;
        entry->group.members += entry->group.count;
    }
    refuse_field(checker, record);
}

static void select_index(struct checker *checker, struct stack_entry *entry, uint64_t index) {
    if (entry->kind != ARRAY &&
        (entry->kind != ELEMENT || !checker->inputs[entry->group.side].array->record)) {
        FAIL(checker, "only a record, or a field that is an array, takes an index");
    } else if (index >= entry->group.count) {
        FAIL(checker, "this index is out of range; the last is %u", entry->group.count - 1);
    } else {
        entry->kind = MEMBER;
        entry->group.members += index;
        entry->group.count = 1;
    }
}

static struct stack_entry parameter(struct checker *checker, uint64_t index) {
    const uniqd_predicate *predicate = checker->predicate;
    if (index < predicate->parameter_count)
        return number_entry(literal_value(predicate->parameters[index]), (struct validity){0});
    FAIL(checker, "this parameter has no value; the job has %u", predicate->parameter_count);
    return (struct stack_entry){0};
}

/* Truths, which remember for as long as they can that they are one range of x */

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

static struct condition condition_of(struct checker *checker, const struct stack_entry *entry) {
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

/* opcode is OP_AND or OP_OR. */
static struct stack_entry combine(struct checker *checker, enum opcode opcode,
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

static struct stack_entry negated(struct checker *checker, const struct stack_entry *entry) {
    return truth_entry(opposite(checker, condition_of(checker, entry)));
}

static struct stack_entry joined(struct checker *checker, const struct stack_entry *left,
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

static struct condition classified(struct checker *checker, int question,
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

static struct condition compared(struct checker *checker, uniqd_comparison comparison,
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

/* Adds a comparison to the truth of its chain. */
static struct stack_entry linked(struct checker *checker, const struct stack_entry *chain,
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

/* Numbers */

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

/* Makes unknown false. */
static struct condition settled(const struct checker *checker, struct condition condition) {
    const uniqd_type type = type_of_x(checker);
    if (condition.validity.kind && condition.form == X_IN_INTERVAL &&
        !interval_intersect(type, condition.interval, interval_passing(type, UNIQD_NE, NAN, true),
                            &condition.interval))
        condition.form = ANYTHING;
    condition.truth = is_true(checker->code, ternary_of(condition));
    condition.validity = (struct validity){0};
    return condition;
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
