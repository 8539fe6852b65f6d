#include "client/cli/commands/expression.h"

#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "client/cli/arrays/times.h"
#include "kernels/expr/operators.h"
#include "kernels/expr/parse.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

struct date_literal {
    const struct token *token;
    char number[32]; /* to put in its place; empty for a string that is compared with text */
};

/* One entry of the stack; all zero for a plain number. */
struct bound_term {
    const struct array *array;  /* if it is an element... */
    const struct field *field;  /* ...or this field of one */
    const struct field *timed;  /* if it counts the unit of this field */
    const struct term *literal; /* if it is a number as typed */
    struct date_literal *date;
    bool is_unknown; /* a name or a selector that the library will refuse */
};

struct binder {
    struct invocation *call;
    struct text text;
    struct date_literal *dates; /* in the order of the text */
    size_t date_count;
};

static struct bound_term field_item(const struct array *array, const struct field *field) {
    return (struct bound_term){array, field, .timed = field_is_time(field) ? field : NULL};
}

static struct bound_term element_named(const struct binder *binder, const struct token *name) {
    if (!token_is(name, "x") && !token_is(name, "a") && !token_is(name, "b"))
        return (struct bound_term){.is_unknown = true};
    const bool is_other = binder->call->args.command->input_count == 2 && token_is(name, "b");
    const struct array *array = &binder->call->inputs[is_other ? INPUT_B : INPUT_A];
    return array->layout.is_record ? (struct bound_term){.array = array}
                                   : field_item(array, array->layout.fields);
}

/* The library says what is wrong with a selector that picks nothing. */
static struct bound_term selected(struct binder *binder, struct bound_term item,
                                  const struct term *term) {
    const struct layout *layout = item.array ? &item.array->layout : NULL;
    if (!layout || (layout->is_record && item.field)) return item;
    uint64_t passed = 0;
    for (unsigned i = 0; layout->is_record && i < layout->count; i++) {
        const struct field *field = &layout->fields[i];
        passed += MAX(field->count, 1);
        if (term->kind == TERM_FIELD ? token_names(&term->token, field->name)
                                     : term->token.number.as.u < passed)
            return field_item(item.array, field);
    }
    binder->call->is_other_kind = true;
    return (struct bound_term){.is_unknown = layout->is_record};
}

/* For an operand whose value counts, and not only its order. */
static void use_as_number(struct binder *binder, struct bound_term item) {
    if (item.date && item.date->token->kind == TOKEN_DATE)
        text_fail(&binder->text, item.date->token->place,
                  "a date must be compared with datetimes, or subtracted, as in x >= 2024-12-31; "
                  "to subtract numbers, put spaces around the -");
    else if (item.date)
        text_fail(&binder->text, item.date->token->place,
                  "a string can only name a field, or be compared with text or datetimes");
    for (unsigned i = 0; item.array && i < item.array->layout.count && !binder->text.status; i++) {
        const struct field *field = &item.array->layout.fields[i];
        if (!field_is_text(field) || (item.field && item.field != field)) continue;
        binder->text.status =
            error_set(binder->text.err, UNIQD_E_INVALID,
                      "%s holds text, which an expression can only compare with other text, by ==, "
                      "!= or in",
                      item.array->name.text);
        binder->call->is_other_kind |= !item.array->layout.is_record;
    }
}

static bool holds_text(struct bound_term item) { return item.field && field_is_text(item.field); }

/* Text is true if it is not empty. */
static void use_as_truth(struct binder *binder, struct bound_term item) {
    if (!holds_text(item)) use_as_number(binder, item);
}

static void use_together(struct binder *binder, const struct term *term, struct bound_term a,
                         struct bound_term b) {
    use_as_number(binder, a);
    use_as_number(binder, b);
    if (!a.timed || !b.timed) return;
    const struct time_unit left = times_unit(a.timed), right = times_unit(b.timed);
    if (left.base != right.base || left.multiple != right.multiple)
        text_fail(&binder->text, term->token.place,
                  "these count different units, %s and %s; multiply the coarser, as in "
                  "x.days * 86400 < x.seconds",
                  a.timed->code, b.timed->code);
}

static bool holds_dates(struct bound_term item) { return item.field && field_is_date(item.field); }

/* Gives the number that stands for the date, where the field is on the comparison's left. */
static uniqd_scalar bind_date(struct binder *binder, const struct field *field,
                              uniqd_comparison comparison, struct date_literal *date) {
    const struct token *token = date->token;
    const size_t quotes = token->kind == TOKEN_STRING;
    struct moment moment = {0};
    if (!date_parse(token->place + quotes, token->length - 2 * quotes, &moment))
        text_fail(&binder->text, token->place,
                  "this is no date; one is written like 2024-01-31 or 2024-01-31T06:00");
    const uniqd_scalar scalar = date_threshold(moment, field, comparison);
    char number[sizeof date->number];
    if (scalar.kind == UNIQD_REAL) snprintf(number, sizeof number, "%.17g", scalar.as.f);
    else snprintf(number, sizeof number, "%" PRId64, scalar.as.i);
    if (*date->number && strcmp(date->number, number) != 0)
        text_fail(&binder->text, token->place,
                  "this date needs a comparison for each side, as in a < DATE and DATE < b");
    memcpy(date->number, number, sizeof number);
    return scalar;
}

static void refuse_year(struct binder *binder, const struct token *token) {
    const uint64_t number = token->number.as.u, year = token->length == 8 ? number / 10000 : number;
    if (token->number.kind == UNIQD_UNSIGNED && year >= 1900 && year < 2100)
        text_fail(&binder->text, token->place,
                  "beside datetimes a number counts their unit since 1970; write a date as "
                  "2024-12-31, or such a count as %" PRIu64 ".0",
                  number);
}

/* The library checks the rest of a test of text, or of two whole records, for equality. */
static bool compares_text(struct bound_term a, uniqd_comparison comparison, struct bound_term b) {
    if (comparison != UNIQD_EQ && comparison != UNIQD_NE) return false;
    if (holds_text(a)) return holds_text(b) || (b.date && b.date->token->kind == TOKEN_STRING);
    return a.array && b.array && !a.field && !b.field;
}

static void compare_items(struct binder *binder, const struct term *term, struct bound_term a,
                          uniqd_comparison comparison, struct bound_term b) {
    if (a.is_unknown || b.is_unknown) return;
    if (!a.array && b.array) {
        compare_items(binder, term, b, mirrored(comparison), a);
    } else if (holds_dates(a) && b.date) {
        bind_date(binder, a.field, comparison, b.date);
    } else if (!compares_text(a, comparison, b)) {
        if (holds_dates(a) && b.literal) refuse_year(binder, &b.literal->token);
        binder->call->is_other_kind |= b.date && a.field && !a.array->layout.is_record;
        use_together(binder, term, a, b);
    }
}

static struct bound_term since_date(struct binder *binder, struct bound_term times,
                                    struct date_literal *date) {
    use_as_number(binder, times);
    const uniqd_scalar scalar = bind_date(binder, times.field, UNIQD_EQ, date);
    if (scalar.kind == UNIQD_REAL && isnan(scalar.as.f))
        text_fail(&binder->text, date->token->place,
                  "%s cannot hold this date exactly, so it can be compared but not subtracted",
                  times.field->code);
    return (struct bound_term){.timed = times.field};
}

static struct bound_term calculated(struct binder *binder, const struct term *term,
                                    struct bound_term a, struct bound_term b) {
    const enum arithmetic how = term->detail;
    if (how == SUBTRACT && holds_dates(a) && b.date) return since_date(binder, a, b.date);
    if (how == SUBTRACT && holds_dates(b) && a.date) return since_date(binder, b, a.date);
    if (is_bitwise(how) && (a.date || b.date))
        text_fail(&binder->text, term->token.place,
                  "this binds tighter than a comparison; bracket each test, as in "
                  "(x >= 2024-01-01) & (x < 2025-01-01)");
    if (how != ADD && how != SUBTRACT && how != MINIMUM && how != MAXIMUM) a.timed = b.timed = NULL;
    use_together(binder, term, a, b);
    return (struct bound_term){.timed = a.timed ? a.timed : b.timed};
}

static struct bound_term transformed(struct binder *binder, const struct term *term,
                                     struct bound_term item) {
    if (term->kind == TERM_NOT) use_as_truth(binder, item);
    else if (term->kind != TERM_CLASSIFY || !item.array) use_as_number(binder, item);
    const bool keeps_unit =
        term->kind == TERM_ABS || term->kind == TERM_NEGATE || term->kind == TERM_PLUS;
    return (struct bound_term){.timed = keeps_unit ? item.timed : NULL};
}

/* Gives the new top of the stack; parse.h has what each term does to it. */
static struct bound_term *apply(struct binder *binder, const struct term *term,
                                struct bound_term *top) {
    switch (term->kind) {
    case TERM_NUMBER: top[1] = (struct bound_term){.literal = term}; return top + 1;
    case TERM_DATE:
        top[1] = (struct bound_term){.date = &binder->dates[binder->date_count++]};
        top[1].date->token = &term->token;
        return top + 1;
    case TERM_PARAMETER:
    case TERM_LIST: top[1] = (struct bound_term){0}; return top + 1;
    case TERM_NAME: top[1] = element_named(binder, &term->token); return top + 1;
    case TERM_BRACKETS: return top;
    case TERM_FIELD:
    case TERM_INDEX: *top = selected(binder, *top, term); return top;
    case TERM_ARITHMETIC: top[-1] = calculated(binder, term, top[-1], *top); return top - 1;
    case TERM_AND:
    case TERM_OR:
        use_as_truth(binder, *top);
        use_as_truth(binder, top[-1]);
        top[-1] = (struct bound_term){0};
        return top - 1;
    case TERM_CHAIN:
        top[1] = *top;
        *top = (struct bound_term){0};
        return top + 1;
    case TERM_LINK:
        compare_items(binder, term, top[-1], term->detail, *top);
        top[-1] = *top;
        return top - 1;
    case TERM_ITEM: compare_items(binder, term, top[-2], UNIQD_EQ, *top); return top - 1;
    case TERM_END_LIST:
    case TERM_END_CHAIN: return top - 1;
    default: *top = transformed(binder, term, *top); return top;
    }
}

/* A number is padded to its date's length, so that the columns in messages mostly stay right. */
static void write_bound(const struct binder *binder, char *to) {
    const char *from = binder->text.start;
    for (const struct date_literal *date = binder->dates; date < binder->dates + binder->date_count;
         date++) {
        if (!*date->number) continue;
        to = mempcpy(to, from, (size_t)(date->token->place - from));
        const int width = (int)MIN(date->token->length, sizeof date->number) - 2;
        to += snprintf(to, sizeof date->number + 2, " %-*s ", width, date->number);
        from = date->token->place + date->token->length;
    }
    memcpy(to, from, strlen(from) + 1);
}

static uniqd_status no_memory(uniqd_error *err) {
    return error_set(err, UNIQD_E_NOMEM, "no memory for an expression");
}

static uniqd_status bind_terms(struct binder *binder, struct term *terms, struct bound_term *top) {
    const size_t count = parse(&binder->text, terms);
    for (size_t i = 0; i < count && !binder->text.status; i++) top = apply(binder, &terms[i], top);
    use_as_truth(binder, *top);
    TRY(binder->text.status);
    char *bound = binder->call->expression =
        malloc(strlen(binder->text.start) + binder->date_count * sizeof(struct date_literal) + 1);
    if (!bound) return no_memory(binder->text.err);
    write_bound(binder, bound);
    return UNIQD_OK;
}

uniqd_status expression_bind(struct invocation *call, uniqd_error *err) {
    const char *where = call->args.given[OPTION_WHERE];
    const char *text = where ? where : call->args.given[OPTION_SAME];
    if (!text) return UNIQD_OK;
    if (!*text) return error_set(err, UNIQD_E_INVALID, "the expression is empty");
    const size_t most = most_terms(text) + 1;
    struct binder binder = {
        call, {text, .err = err}, .dates = calloc(most, sizeof(struct date_literal))};
    struct term *terms = calloc(most, sizeof *terms);
    struct bound_term *stack = calloc(most, sizeof *stack);
    const uniqd_status status =
        binder.dates && terms && stack ? bind_terms(&binder, terms, stack) : no_memory(err);
    free(binder.dates);
    free(terms);
    free(stack);
    return status;
}

bool expression_names_field(const char *text) {
    struct term *terms = calloc(most_terms(text) + 1, sizeof *terms);
    uniqd_error ignored;
    struct text source = {text, .err = &ignored};
    const size_t count = terms ? parse(&source, terms) : 0;
    bool names_field = false;
    for (size_t i = 0; i < count && !source.status; i++) names_field |= terms[i].kind == TERM_FIELD;
    free(terms);
    return names_field;
}
