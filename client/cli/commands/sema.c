#include "client/cli/commands/sema.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "client/cli/arrays/constant.h"
#include "client/cli/arrays/times.h"
#include "client/cli/commands/expression.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

const char *field_kind_name(const struct field *field) {
    if (field->dictionary) return "text";
    if (!field_is_time(field)) return "numbers";
    return field_is_date(field) ? "datetimes" : "timedeltas";
}

static bool is_plain(const struct field *field) {
    return !field->dictionary && !field_is_time(field);
}

/* Fields pair by position, so text or times need the same kind on the other side. */
static uniqd_status check_kinds(struct invocation *call, uniqd_error *err) {
    static const struct field absent;
    struct array *a = &call->inputs[INPUT_A], *b = &call->inputs[INPUT_B];
    for (unsigned i = 0; i < MAX(a->layout.count, b->layout.count); i++) {
        const struct field *left = i < a->layout.count ? &a->layout.fields[i] : &absent;
        const struct field *right = i < b->layout.count ? &b->layout.fields[i] : &absent;
        if (is_plain(left) && is_plain(right)) continue;
        if (left == &absent || right == &absent)
            return error_set(err, UNIQD_E_INVALID, "%s has %s, but %s has %u", a->name.text,
                             text_counted(a->layout.count, "field").text, b->name.text,
                             b->layout.count);
        if (strcmp(field_kind_name(left), field_kind_name(right)) == 0) continue;
        if (left->unsupported || right->unsupported) /* which is of no kind, and the real cause */
            return array_describe(left->unsupported ? a : b, err);
        call->is_other_kind = !a->layout.is_record && !b->layout.is_record;
        return error_set(err, UNIQD_E_INVALID,
                         "%s has %s where %s has %s; --dtype may read both alike", a->name.text,
                         field_kind_name(left), b->name.text, field_kind_name(right));
    }
    return UNIQD_OK;
}

static bool is_all_plain(const struct layout *layout) {
    for (unsigned i = 0; i < layout->count; i++)
        if (!is_plain(&layout->fields[i])) return false;
    return true;
}

/* A table with no rows is read as numbers, but has as much claim to be text or times. */
static uniqd_status match_if_empty(struct array *array, const struct array *other,
                                   uniqd_error *err) {
    if (array->length || !is_all_plain(&array->layout) || is_all_plain(&other->layout))
        return UNIQD_OK;
    array_release(array);
    *array = (struct array){array->name, .shape = {1, {0}}};
    TRY(layout_copy(&other->layout, true, &array->layout, err));
    return array_reserve(array, err);
}

/* Codes are made by this process, and so lie in the array's own memory. */
static struct coded_text codes_of(struct array *array, unsigned index) {
    struct field *field = &array->layout.fields[index];
    return (struct coded_text){&field->dictionary, (char *)array->data + field->offset,
                               array->length, array->stride};
}

static uniqd_status unify_fields(struct invocation *call, uniqd_error *err) {
    struct array *arrays = call->inputs;
    const unsigned count = args_source(&call->args, INPUT_B) ? 2 : 1;
    for (unsigned i = 0; i < count && args_has_set(&call->args); i++)
        TRY(match_if_empty(&arrays[i], &arrays[!i], err));
    if (count == 2) TRY(check_kinds(call, err));
    for (unsigned i = 0; i < arrays->layout.count; i++) {
        const struct field *field = &arrays->layout.fields[i];
        if (field_is_time(field)) TRY(times_unify(arrays, count, i, err));
        else if (field->dictionary && count == 2)
            TRY(dictionary_unite(codes_of(&arrays[0], i), codes_of(&arrays[1], i), err));
    }
    return UNIQD_OK;
}

/* Whether the elements that match are those of --value, or else the non-zero ones. */
static bool compares_with_constant(const struct cli_args *args) {
    return args->command->options & WITH(VALUE) && !args->given[OPTION_WHERE] &&
           !args_has_set(args);
}

/* Codes keep equality and order, and nothing else. */
static uniqd_status check_use(const struct cli_args *args, const struct array *array,
                              const struct field *field, uniqd_error *err) {
    if (args->rtol || args->atol) return refuse_codes(array, field, "a tolerance", err);
    if (array->layout.is_record && compares_with_constant(args))
        return refuse_codes(array, field, "a test of whole records", err);
    return UNIQD_OK;
}

/* It would grow with the time since 1970, and a job has one tolerance for all fields. */
static uniqd_status check_rtol(const struct cli_args *args, const struct array *array,
                               uniqd_error *err) {
    if (!args->rtol || !layout_date_count(&array->layout)) return UNIQD_OK;
    return error_set(err, UNIQD_E_INVALID,
                     "%s holds datetimes, for which --rtol has no meaning; %s", array->name.text,
                     array->layout.is_record ? "compare the other fields apart, as FILE:F1,F2"
                                             : "--atol counts their unit");
}

/* With no --value, non-empty text matches, as non-zero numbers do. */
static uniqd_predicate text_predicate(const struct field *field, const char *value) {
    uint32_t code;
    dictionary_find(field->dictionary, value ? value : "", &code);
    return uniqd_compare(value ? UNIQD_EQ : UNIQD_NE, uniqd_uint(code));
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
    *out = fits ? times_scalar(field, whole.as.i) : uniqd_real(NAN);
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
    return error_set(err, UNIQD_E_NOMEM, "no memory for an expression");
}

static uniqd_status set_predicate(struct invocation *call, uniqd_error *err) {
    const struct array *array = &call->inputs[INPUT_A];
    const struct field *field = array->layout.is_record ? &(struct field){0} : array->layout.fields;
    const char *value = call->args.given[OPTION_VALUE];
    if (!compares_with_constant(&call->args)) return UNIQD_OK;
    if (field->dictionary) call->predicate = text_predicate(field, value);
    if (field->dictionary || !value) return UNIQD_OK;
    size_t real_bytes;
    if (field->type && is_plain(field) && constant_is_complex(value, &real_bytes))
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
    const struct array *array = &call->inputs[INPUT_A];
    TRY(unify_fields(call, err));
    TRY(check_rtol(&call->args, array, err));
    for (unsigned i = 0; i < array->layout.count; i++)
        if (field_is_coded(&array->layout.fields[i]))
            TRY(check_use(&call->args, array, &array->layout.fields[i], err));
    TRY(expression_bind(call, err));
    return set_predicate(call, err);
}
