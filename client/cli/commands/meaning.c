#include "client/cli/commands/meaning.h"

#include <ctype.h>
#include <math.h>
#include <stdlib.h>

#include "client/cli/arrays/times.h"
#include "client/cli/commands/constant.h"
#include "client/cli/formats/tabular.h"
#include "proto/base.h"
#include "proto/error.h"

const char *meaning_kind(const struct field *field) {
    if (field->dictionary) return "text";
    if (!field_is_time(field)) return "numbers";
    return times_unit(field).is_date ? "datetimes" : "timedeltas";
}

static bool is_plain(const struct field *field) {
    return !field->dictionary && !field_is_time(field);
}

/* Fields pair up by position, so text or times need a partner of their kind in the same place. */
static uniqd_status check_kinds(const struct array *a, const struct array *b, uniqd_error *err) {
    static const struct field absent;
    for (unsigned i = 0; i < MAX(a->layout.count, b->layout.count); i++) {
        const struct field *left = i < a->layout.count ? &a->layout.fields[i] : &absent;
        const struct field *right = i < b->layout.count ? &b->layout.fields[i] : &absent;
        if (is_plain(left) && is_plain(right)) continue;
        if (left == &absent || right == &absent)
            return error_set(err, UNIQD_E_INVALID, "%s has %s, but %s has %u", a->name.text,
                             text_counted(a->layout.count, "field").text, b->name.text,
                             b->layout.count);
        if (strcmp(meaning_kind(left), meaning_kind(right)) != 0)
            return error_set(err, UNIQD_E_INVALID,
                             "%s has %s where %s has %s; --dtype may read both alike", a->name.text,
                             meaning_kind(left), b->name.text, meaning_kind(right));
    }
    return UNIQD_OK;
}

/* Codes are made by this process, and so lie in the array's own memory. */
static struct coded_text codes_of(struct array *array, unsigned index) {
    struct field *field = &array->layout.fields[index];
    return (struct coded_text){&field->dictionary, (char *)array->data + field->offset,
                               array->length, array->stride};
}

static uniqd_status settle_fields(struct array *arrays, unsigned count, uniqd_error *err) {
    if (count == 2) TRY(check_kinds(&arrays[0], &arrays[1], err));
    for (unsigned i = 0; i < arrays->layout.count; i++) {
        const struct field *field = &arrays->layout.fields[i];
        if (field_is_time(field)) TRY(times_settle(arrays, count, i, err));
        else if (field->dictionary && count == 2)
            TRY(dictionary_unite(codes_of(&arrays[0], i), codes_of(&arrays[1], i), err));
    }
    return UNIQD_OK;
}

static const char *skip_spaces(const char *text) {
    while (isspace((unsigned char)*text)) text++;
    return text;
}

/* As .name or [index]. */
static bool names_field(const char *expression, const struct layout *layout, unsigned index) {
    const char *name = layout->fields[index].name;
    for (const char *at = expression; (at = strpbrk(at, ".[")); at++) {
        const char *next = skip_spaces(at + 1);
        const bool is_quoted = *next == '\'' || *next == '"';
        const char *end = after_prefix(next + is_quoted, name);
        if (end && !isalnum((unsigned char)*end) && *end != '_') return true;
        if (*at == '[' && isdigit((unsigned char)*next) && strtoull(next, NULL, 0) == index)
            return true;
    }
    return false;
}

/* Codes keep equality and order, and nothing else. */
static uniqd_status check_use(const struct request *request, const struct array *array,
                              unsigned index, uniqd_error *err) {
    const struct layout *layout = &array->layout;
    const char *where = request->given[OPTION_WHERE], *same = request->given[OPTION_SAME];
    const char *expression = where ? where : same, *use = NULL;
    const bool only_compares = same && !same[strspn(same, "ab<>=! ")];
    if (expression && !only_compares &&
        (!layout->is_record || names_field(expression, layout, index)))
        use = "an expression";
    if (request->rtol || request->atol) use = "a tolerance";
    if (layout->is_record && !expression && request->command->options & WITH(VALUE))
        use = "a test of whole records";
    if (!use) return UNIQD_OK;
    if (layout->fields[index].dictionary)
        return error_set(err, UNIQD_E_INVALID,
                         "%s holds text, which %s cannot use; --value takes text", array->name.text,
                         use);
    return error_set(err, UNIQD_E_INVALID,
                     "%s holds NaT beside times too fine for f64, which %s cannot use; --value nat "
                     "finds those, and --dtype i64 reads plain counts",
                     array->name.text, use);
}

/* What zero is to numbers, the empty text is to text. */
static uniqd_predicate test_of_text(const struct field *field, const char *value) {
    uint32_t code;
    dictionary_find(field->dictionary, value ? value : "", &code);
    return uniqd_compare(value ? UNIQD_EQ : UNIQD_NE, uniqd_uint(code));
}

static uniqd_status refuse_value(const struct array *array, const char *takes, const char *value,
                                 uniqd_error *err) {
    return error_set(err, UNIQD_E_INVALID, "for %s, --value takes %s, not '%s'", array->name.text,
                     takes, text_shortened(value).text);
}

static uniqd_status time_sought(const struct array *array, const char *value, uniqd_scalar *out,
                                uniqd_error *err) {
    const struct field *field = array->layout.fields;
    struct time_unit unit;
    int64_t count;
    *out = uniqd_real(NAN);
    if (!times_unit(field).is_date) {
        if (!constant_is_valid(value))
            return refuse_value(array, "a count of its unit, or nat", value, err);
        const uniqd_scalar whole = constant_for(value, UNIQD_I64);
        const bool fits =
            whole.kind == UNIQD_SIGNED || (whole.kind == UNIQD_UNSIGNED && whole.as.i >= 0);
        if (fits) *out = times_scalar(field, whole.as.i);
    } else if (!tabular_parse_time(value, &count, &unit)) {
        return refuse_value(array, "a time such as 2013-01-31 or 2013-01-31T06:00, or nat", value,
                            err);
    } else if (time_convert_exactly(count, unit, times_unit(field), &count)) {
        *out = times_scalar(field, count);
    }
    return UNIQD_OK;
}

static uniqd_status set_test(struct invocation *call, uniqd_error *err) {
    const struct array *array = &call->inputs[SOURCE_A];
    const struct field *field = array->layout.is_record ? &(struct field){0} : array->layout.fields;
    const char *value = call->request.given[OPTION_VALUE];
    if (!(call->request.command->options & WITH(VALUE)) || call->request.given[OPTION_WHERE])
        return UNIQD_OK;
    if (field->dictionary) call->test = test_of_text(field, value);
    if (field->dictionary || !value) return UNIQD_OK;
    call->seeks_nan =
        constant_is_nan(value) || (field_is_time(field) && strcasecmp(value, "nat") == 0);
    uniqd_scalar sought = uniqd_real(NAN);
    if (!call->seeks_nan && field_is_time(field)) TRY(time_sought(array, value, &sought, err));
    else if (constant_is_valid(value)) sought = constant_for(value, layout_type(&array->layout));
    else if (!call->seeks_nan)
        return refuse_value(array, "a number such as -3 or 0.75, nan, inf, true or false", value,
                            err);
    call->test = uniqd_compare(UNIQD_EQ, sought);
    return UNIQD_OK;
}

uniqd_status meaning_settle(struct invocation *call, uniqd_error *err) {
    const struct array *array = &call->inputs[SOURCE_A];
    TRY(settle_fields(call->inputs, call->request.command->input_count, err));
    for (unsigned i = 0; i < array->layout.count; i++)
        if (field_is_coded(&array->layout.fields[i])) TRY(check_use(&call->request, array, i, err));
    return set_test(call, err);
}
