#include "client/cli/commands/sema.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "client/cli/arrays/constant.h"
#include "client/cli/arrays/times.h"
#include "client/cli/commands/expression.h"
#include "client/cli/commands/operands.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

/* Whether the elements that match are those of --value, or else the non-zero ones. */
static bool compares_with_constant(const struct cli_args *args) {
    return args->command->options & WITH(VALUE) && !args->given[OPTION_WHERE] &&
           !args_has_set(args);
}

/* A job has one tolerance for all its numbers, but a table's integers are ids and counts. */
static uniqd_status check_table_tolerance(const struct invocation *call, uniqd_error *err) {
    const struct layout *a = &call->inputs[INPUT_A].layout, *b = &call->inputs[INPUT_B].layout;
    if (!call_reads_table(call) || a->count != b->count) return UNIQD_OK;
    const struct field *exact = NULL;
    bool has_floats = false;
    for (unsigned i = 0; i < a->count; i++) {
        const struct field *field = &a->fields[i];
        if (field_is_float(field) || field_is_float(&b->fields[i])) has_floats = true;
        else if (!field_is_text(field) && (call->args.atol || !field_is_date(field))) exact = field;
    }
    if (!has_floats || !exact) return UNIQD_OK;
    return error_set(err, UNIQD_E_INVALID,
                     "a tolerance is for a table's floats, which '%s' is not; compare the whole "
                     "tables, and choose columns with --include",
                     text_shortened(exact->name).text);
}

static uniqd_status check_tolerance(const struct invocation *call, uniqd_error *err) {
    const struct array *array = &call->inputs[INPUT_A];
    const struct layout *layout = &array->layout;
    if (!call->args.rtol && !call->args.atol) return UNIQD_OK;
    const unsigned texts = layout_text_count(layout);
    if (texts == layout->count)
        return error_set(err, UNIQD_E_INVALID, "%s holds text, which has no tolerance",
                         array->name.text);
    if (call->args.rtol && texts + layout_date_count(layout) == layout->count)
        return error_set(err, UNIQD_E_INVALID,
                         "%s holds datetimes, for which --rtol has no meaning; --atol counts their "
                         "unit",
                         array->name.text);
    return check_table_tolerance(call, err);
}

static uniqd_status no_memory(uniqd_error *err) {
    return error_set(err, UNIQD_E_NOMEM, "no memory for an expression");
}

/* An empty cell of a table is missing, and is what the empty text is meant to find. */
static uniqd_status seek_text(struct invocation *call, const char *value, uniqd_error *err) {
    static const char start[] = "x == '", or_missing[] = "' or isnull(x)";
    char *to = call->expression = malloc(sizeof start + 2 * strlen(value) + sizeof or_missing);
    if (!to) return no_memory(err);
    to = stpcpy(to, start);
    for (const char *at = value; *at; *to++ = *at++)
        if (*at == '\'' || *at == '\\') *to++ = '\\';
    stpcpy(to, *value ? "'" : or_missing);
    if (strlen(call->expression) <= UNIQD_MAX_TEXT) return UNIQD_OK;
    return error_set(err, UNIQD_E_LIMIT, "--value is too long; put it in a file, for --in");
}

/* What has only digits and marks, such as 1,500 or 01/02/2024, may be misspelled. */
static bool is_well_formed(const char *value) {
    for (const char *at = value; *at; at++)
        if (isalpha((unsigned char)*at) || *at & 0x80) return true;
    return !strpbrk(value, "0123456789") || constant_is_valid(value) ||
           date_parse(value, strlen(value), &(struct moment){0});
}

static uniqd_status refuse_value(struct invocation *call, const char *takes, const char *value,
                                 uniqd_error *err) {
    const struct array *array = &call->inputs[INPUT_A];
    call->is_other_kind = !array->layout.is_record && is_well_formed(value);
    return error_set(err, UNIQD_E_INVALID, "for %s, --value takes %s, not '%s'", array->name.text,
                     takes, text_shortened(value).text);
}

static uniqd_status time_sought(struct invocation *call, const char *value, uniqd_scalar *out,
                                uniqd_error *err) {
    const struct field *field = call->inputs[INPUT_A].layout.fields;
    if (field_is_date(field)) {
        struct moment date;
        if (!date_parse(value, strlen(value), &date))
            return refuse_value(call, "a time such as 2013-01-31 or 2013-01-31T06:00, or nat",
                                value, err);
        *out = date_threshold(date, field, UNIQD_EQ);
        return UNIQD_OK;
    }
    if (!constant_is_valid(value))
        return refuse_value(call, "a count of its unit, or nat", value, err);
    const uniqd_scalar whole = constant_for(value, UNIQD_I64);
    const bool fits =
        whole.kind == UNIQD_SIGNED || (whole.kind == UNIQD_UNSIGNED && whole.as.i >= 0);
    *out = fits ? whole : uniqd_real(NAN);
    return UNIQD_OK;
}

/* A job's constant is real, so an expression tests the two parts. */
static uniqd_status seek_complex(struct invocation *call, const char *value, size_t real_bytes,
                                 uniqd_error *err) {
    const char *imaginary = value + real_bytes;
    if (isnan(strtod(value, NULL)) || isnan(strtod(imaginary, NULL)))
        return error_set(err, UNIQD_E_INVALID, "--value nan finds a NaN in either part");
    if (asprintf(&call->expression, "x.real == %.*s and x.imag == %.*s", (int)MAX(real_bytes, 1),
                 real_bytes ? value : "0", (int)strlen(imaginary) - 1, imaginary) >= 0)
        return UNIQD_OK;
    call->expression = NULL;
    return no_memory(err);
}

static uniqd_status set_predicate(struct invocation *call, uniqd_error *err) {
    const struct array *array = &call->inputs[INPUT_A];
    const struct field *field = array->layout.is_record ? &(struct field){0} : array->layout.fields;
    const char *value = call->args.given[OPTION_VALUE];
    if (!compares_with_constant(&call->args)) return UNIQD_OK;
    if (array->layout.is_record && layout_text_count(&array->layout))
        return error_set(err, UNIQD_E_INVALID,
                         "%s holds text in records; test a field, as in --where \"x.name == 'a'\"",
                         array->name.text);
    if (!value) return UNIQD_OK;
    if (field_is_text(field)) return seek_text(call, value, err);
    size_t real_bytes;
    if (field->type && !field_is_time(field) && constant_is_complex(value, &real_bytes))
        return seek_complex(call, value, real_bytes, err);
    call->seeks_nan =
        constant_is_nan(value) || (field_is_time(field) && strcasecmp(value, "nat") == 0);
    uniqd_scalar sought = uniqd_real(NAN);
    if (!call->seeks_nan && field_is_time(field)) TRY(time_sought(call, value, &sought, err));
    else if (constant_is_valid(value)) sought = constant_for(value, layout_type(&array->layout));
    else if (!call->seeks_nan)
        return refuse_value(call, "a number such as -3 or 0.75, nan, inf, true or false", value,
                            err);
    call->predicate = uniqd_compare(UNIQD_EQ, sought);
    return UNIQD_OK;
}

uniqd_status sema_check(struct invocation *call, uniqd_error *err) {
    if (args_source(&call->args, INPUT_B)) TRY(operands_unify(call, err));
    TRY(check_tolerance(call, err));
    TRY(expression_bind(call, err));
    return set_predicate(call, err);
}

const char *sema_explain_miss(const struct invocation *call) {
    enum { SAMPLE = 16 };
    const struct array *array = &call->inputs[INPUT_A];
    const char *value = call->args.given[OPTION_VALUE];
    if (!value || !array->columns || !field_is_text(array->layout.fields) ||
        array_is_named(array) || !strpbrk(value, "0123456789") || !constant_is_valid(value))
        return "";
    for (uint64_t i = 0; i < MIN(array->length, SAMPLE); i++) {
        const struct cell text = array_value(array, 0, i);
        if (cell_bytes(text) && (is_digit(*text.start) || *text.start == '+' || *text.start == '-'))
            return "it is text, so --value matches only that very spelling; --dtype reads numbers";
    }
    return "";
}
