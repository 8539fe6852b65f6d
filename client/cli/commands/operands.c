#include "client/cli/commands/operands.h"

#include "client/cli/arrays/times.h"
#include "client/cli/formats/tabular.h"
#include "client/files/arrays/arrange.h"
#include "client/files/arrays/columns.h"
#include "proto/model/names.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

const char *field_kind_name(const struct field *field) {
    if (field_is_text(field)) return "text";
    if (field_is_date(field)) return field->has_zone ? "datetimes with a zone" : "datetimes";
    return field_is_time(field) ? "timedeltas" : "numbers";
}

/* NumPy calls fields that were given no names f0, f1 and so on. */
static bool has_own_names(const struct layout *layout) {
    for (unsigned i = 0; layout->is_record && i < layout->count; i++) {
        const char *name = layout->fields[i].name;
        if (*name && !(*name == 'f' && text_is_digits(name + 1))) return true;
    }
    return false;
}

static const struct field *first_unmatched(const struct layout *a, const struct layout *b) {
    for (unsigned i = 0; i < a->count; i++)
        if (!layout_field_named(b, a->fields[i].name)) return &a->fields[i];
    return NULL;
}

/* Gives B's fields the order of their names in A. Returns whether any moved. */
static bool reorder(const struct layout *a, struct layout *b) {
    bool has_moved = false;
    for (unsigned i = 0; i < a->count; i++) {
        unsigned from = i;
        while (from < b->count && strcmp(b->fields[from].name, a->fields[i].name) != 0) from++;
        if (from == i || from == b->count) continue;
        const struct field field = b->fields[from];
        b->fields[from] = b->fields[i];
        b->fields[i] = field;
        has_moved = true;
    }
    return has_moved;
}

/* Two lists of fields pair as they are written, which is how fields of other names are paired. */
static uniqd_status pair_fields(struct invocation *call, uniqd_error *err) {
    struct array *a = &call->inputs[INPUT_A], *b = &call->inputs[INPUT_B];
    if (!has_own_names(&a->layout) || !has_own_names(&b->layout) ||
        (a->layout.is_listed && b->layout.is_listed) || a->layout.count > UNIQD_MAX_FIELDS ||
        b->layout.count > UNIQD_MAX_FIELDS)
        return UNIQD_OK;
    const struct field *only_a = first_unmatched(&a->layout, &b->layout);
    const struct field *only = only_a ? only_a : first_unmatched(&b->layout, &a->layout);
    if (only)
        return error_set(err, UNIQD_E_INVALID,
                         "only %s has a field '%s'; to pair fields by their order, list them on "
                         "both sides, as FILE:F1,F2",
                         (only_a ? a : b)->name.text, text_shortened(only->name).text);
    if (!reorder(&a->layout, &b->layout)) return UNIQD_OK;
    b->layout.is_picked = true;
    if (call->args.equality != UNIQD_BITWISE) return UNIQD_OK;
    a->layout.is_picked = true; /* bits compare only within one layout */
    TRY(array_pack(a, err));
    return array_pack(b, err);
}

uniqd_status operands_pair(struct invocation *call, uniqd_error *err) {
    const struct container *sources = call_containers(call);
    TRY(pair_fields(call, err));
    /* A set serves every member, so it must stay as it is. */
    if (call->parent && args_has_set(&call->args)) return UNIQD_OK;
    return tabular_type_together(&sources[INPUT_A], &call->inputs[INPUT_A], &sources[INPUT_B],
                                 &call->inputs[INPUT_B], err);
}

static bool is_number(const struct field *field) {
    return !field_is_text(field) && !field_is_time(field);
}

static uniqd_status check_kinds(struct invocation *call, uniqd_error *err) {
    static const struct field absent;
    struct array *a = &call->inputs[INPUT_A], *b = &call->inputs[INPUT_B];
    for (unsigned i = 0; i < MAX(a->layout.count, b->layout.count); i++) {
        const struct field *left = i < a->layout.count ? &a->layout.fields[i] : &absent;
        const struct field *right = i < b->layout.count ? &b->layout.fields[i] : &absent;
        if (is_number(left) && is_number(right)) continue;
        if (left == &absent || right == &absent)
            return error_set(err, UNIQD_E_INVALID, "%s has %s, but %s has %u", a->name.text,
                             text_counted(a->layout.count, "field").text, b->name.text,
                             b->layout.count);
        if (strcmp(field_kind_name(left), field_kind_name(right)) == 0) continue;
        if (left->unsupported || right->unsupported) /* which is of no kind, and the real cause */
            return array_describe(left->unsupported ? a : b, err);
        call->is_other_kind = !a->layout.is_record && !b->layout.is_record;
        return error_set(err, UNIQD_E_INVALID, "%s has %s where %s has %s; %s", a->name.text,
                         field_kind_name(left), b->name.text, field_kind_name(right),
                         left->type == right->type ? "a time without one is no instant"
                                                   : "--dtype may read both alike");
    }
    return UNIQD_OK;
}

static bool has_only_numbers(const struct layout *layout) {
    for (unsigned i = 0; i < layout->count; i++)
        if (!is_number(&layout->fields[i])) return false;
    return true;
}

/* A table with no rows is read as numbers, but has as much claim to be text or times. */
static uniqd_status match_if_empty(struct array *array, const struct array *other,
                                   uniqd_error *err) {
    if (array->length || !has_only_numbers(&array->layout) || has_only_numbers(&other->layout))
        return UNIQD_OK;
    array_release(array);
    *array = (struct array){array->name, .shape = {1, {0}}};
    TRY(layout_copy(&other->layout, true, &array->layout, err));
    return array_reserve(array, err);
}

uniqd_status operands_unify(struct invocation *call, uniqd_error *err) {
    struct array *arrays = call->inputs;
    for (unsigned i = 0; i < MAX_OPERANDS && args_has_set(&call->args); i++)
        TRY(match_if_empty(&arrays[i], &arrays[!i], err));
    TRY(check_kinds(call, err));
    for (unsigned i = 0; i < arrays->layout.count; i++)
        if (field_is_time(&arrays->layout.fields[i]))
            TRY(times_unify(&arrays[INPUT_A], &arrays[INPUT_B], i, err));
    return UNIQD_OK;
}
