#include "client/cli/commands/pairs.h"

#include <math.h>

#include "client/cli/commands/batch.h"
#include "client/cli/commands/operands.h"
#include "client/cli/commands/selection.h"
#include "client/cli/commands/sema.h"
#include "client/cli/output/statistics.h"
#include "client/cli/util/progress_line.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

/* The members with one name. The answer's properties point into it. */
struct paired_members {
    const char *name;
    const char *status; /* of a difference other than in the values */
    bool is_missing;
    enum measures measures;
    uint64_t length;
    struct array_shape axes; /* the shape, and then in its place the first difference's position */
    struct member_run run;
};

/* Of times and text only the kind counts, and no unit or width. No other type is like an
 * unsupported one. */
static bool types_match(const struct layout *a, const struct layout *b, bool by_kind) {
    if (a->is_record != b->is_record || a->count != b->count) return false;
    for (unsigned i = 0; i < a->count; i++) {
        const struct field *left = &a->fields[i], *right = &b->fields[i];
        if (left->count != right->count ||
            strcmp(field_kind_name(left), field_kind_name(right)) != 0)
            return false;
        const bool by_name = left->unsupported || right->unsupported ||
                             (!by_kind && !field_is_time(left) && !field_is_text(left));
        if (by_name && strcmp(field_type_name(left), field_type_name(right)) != 0) return false;
    }
    return true;
}

/* Views unsupported fields as bytes, which a copy must share. Returns whether there were any. */
static bool view_as_bytes(struct array *array) {
    struct layout *layout = &array->layout;
    if (layout->count == 1 && layout->fields->bits) {
        array->length = array_data_bytes(array);
        array->shape = (struct array_shape){1, {array->length}};
    }
    if (layout_check_types(layout, NULL) == UNIQD_OK) return false;
    bool has_changed = false;
    for (struct field *field = layout->fields; field < layout->fields + layout->count; field++) {
        if (!(field->unsupported || field_is_text(field)) || !field->bytes) continue;
        *field = (struct field){.type = UNIQD_U8,
                                .count = field->bytes,
                                .offset = field->offset,
                                .bytes = field->bytes};
        layout->is_record = has_changed = true;
    }
    return has_changed;
}

static void note_other_form(const struct array *a, const struct array *b,
                            struct paired_members *out) {
    const char *in_a = layout_type_name(&a->layout), *in_b = layout_type_name(&b->layout);
    if (!a->layout.is_record && !b->layout.is_record &&
        a->layout.fields->has_zone != b->layout.fields->has_zone) {
        in_a = field_kind_name(a->layout.fields);
        in_b = field_kind_name(b->layout.fields);
    }
    const bool same_shape = shapes_match(&a->shape, &b->shape);
    out->status = same_shape ? "another type" : "another shape";
    out->run.may_be_refused = true;
    if (same_shape) error_format(&out->run.note, "%s in A, %s in B", in_a, in_b);
    else
        error_format(&out->run.note, "%s %s in A, %s %s in B", in_a, shape_text(&a->shape).text,
                     in_b, shape_text(&b->shape).text);
}

/* A tolerance is meant for the numbers, and of a table's for the floats. Returns whether these are
 * compared exactly. */
static bool fit_tolerance(struct invocation *member, uniqd_error *note) {
    struct array *a = &member->inputs[INPUT_A], *b = &member->inputs[INPUT_B];
    const bool as_bytes = view_as_bytes(a) && view_as_bytes(b);
    const bool is_exact = as_bytes || layout_text_count(&a->layout) == a->layout.count;
    if (is_exact || (call_reads_table(member) && !field_is_float(a->layout.fields) &&
                     !field_is_float(b->layout.fields)))
        member->args.rtol = member->args.atol = 0;
    if (is_exact) member->args.given[OPTION_SAME] = NULL;
    if (as_bytes) error_format(note, "compared as bytes");
    if (member->args.rtol &&
        layout_date_count(&a->layout) + layout_text_count(&a->layout) == a->layout.count) {
        member->args.rtol = 0;
        error_format(note, "dates, compared without --rtol");
    }
    return is_exact;
}

static uniqd_status add_pair(struct member_batch *batch, struct invocation *member,
                             struct paired_members *out, uniqd_error *err) {
    const struct array *a = &member->inputs[INPUT_A], *b = &member->inputs[INPUT_B];
    const bool ignores_types = member->args.given[OPTION_IGNORE_TYPES] || call_reads_table(member);
    const uniqd_status paired = operands_pair(member, err);
    if (paired == UNIQD_E_INVALID && a->layout.is_record) {
        out->status = "another type";
        out->run.note = *err;
        return UNIQD_OK;
    }
    TRY(paired);
    const bool same_shape = shapes_match(&a->shape, &b->shape);
    if (!same_shape || !types_match(&a->layout, &b->layout, ignores_types))
        note_other_form(a, b, out);
    if (!same_shape) return UNIQD_OK;
    const bool is_exact = !out->status && fit_tolerance(member, &out->run.note);
    /* How far apart f32 and bf16 are is worth knowing, if the two can be compared at all. */
    const uniqd_status status = sema_check(member, err);
    if (status != UNIQD_OK) return status == UNIQD_E_INVALID && out->status ? UNIQD_OK : status;
    out->measures = is_exact ? MEASURES_NONE : measures_of(&a->layout);
    out->length = a->length;
    out->axes = a->shape;
    return batch_add(batch, member, UNIQD_OP_DIFF, &out->run, err);
}

static uniqd_status load_pair(struct member_batch *batch, const unsigned *indices,
                              struct paired_members *out, uniqd_error *err) {
    struct invocation *call = batch->call, member = member_call(call);
    uniqd_status status = UNIQD_OK;
    for (unsigned side = 0; side < MAX_OPERANDS && status == UNIQD_OK; side++)
        status = container_load(&call->containers[side], indices[side], &member.inputs[side], err);
    if (status == UNIQD_OK) status = add_pair(batch, &member, out, err);
    member_end(&member, call);
    return status;
}

static uniqd_status compare_all(struct member_batch *batch, uniqd_error *err) {
    struct invocation *call = batch->call;
    const struct container *a = &call->containers[INPUT_A], *b = &call->containers[INPUT_B];
    struct paired_members *pairs = call->answer.backing;
    unsigned *count = &call->answer.parts->count, other;
    for (unsigned i = 0; i < a->count; i++) {
        if (!member_is_chosen(&call->args, a->names[i])) continue;
        struct paired_members *pair = &pairs[(*count)++];
        pair->name = a->names[i];
        pair->is_missing = !container_pair(a, i, b, &other);
        progress_at_member(i, a->count);
        if (pair->is_missing) pair->status = "missing in B";
        else TRY(load_pair(batch, (unsigned[]){i, other}, pair, err));
        call->members.paired += !pair->is_missing;
    }
    for (unsigned i = 0; i < b->count; i++)
        if (member_is_chosen(&call->args, b->names[i]) && !container_pair(b, i, a, &other))
            pairs[(*count)++] =
                (struct paired_members){b->names[i], "missing in A", .is_missing = true};
    return batch_run(batch, err);
}

/* The shortest start of a name in one, up to a dot, without which the other has that name. */
static bool find_prefix(const struct container *one, const struct container *other,
                        struct short_text *out) {
    for (unsigned i = 0; i < one->count; i++) {
        const char *name = one->names[i];
        const size_t most = strnlen(name, sizeof out->text - 1);
        for (size_t length = 1; length < most; length++) {
            if (name[length - 1] != '.' || !container_has(other, name + length)) continue;
            snprintf(out->text, sizeof out->text, "%.*s", (int)length, name);
            return true;
        }
    }
    return false;
}

static uniqd_status check_pairing(struct invocation *call, uniqd_error *err) {
    const struct container *a = &call->containers[INPUT_A], *b = &call->containers[INPUT_B];
    if (call->members.paired || !call->answer.parts->count) return UNIQD_OK;
    struct short_text prefix;
    error_format(&call->members.cause, "have no name in common");
    if (find_prefix(a, b, &prefix) || find_prefix(b, a, &prefix))
        error_format(&call->members.cause, "have no name in common; try --strip-prefix %s",
                     prefix.text);
    if (!call->args.given[OPTION_IGNORE_MISSING]) return UNIQD_OK;
    return error_set(err, UNIQD_E_INVALID, "there is nothing to compare, as %s and %s %s",
                     a->name.text, b->name.text, call->members.cause.message);
}

static void describe_pair(const struct cli_args *args, struct paired_members *pair,
                          struct properties *line) {
    const struct member_run *run = &pair->run;
    const uniqd_result *result = &run->result;
    const enum measures measures = run->was_run ? pair->measures : MEASURES_NONE;
    const bool has_largest = measures && result->max_abs_index < pair->length;
    const char *status = pair->status ? pair->status : result->equal ? NULL : "different";
    if (result->found) pair->axes = shape_locate(&pair->axes, args->order, result->index);
    line->is_json_only = !status || (pair->is_missing && args->given[OPTION_IGNORE_MISSING]);
    line->ranks_first = !line->is_json_only &&
                        (measures < MEASURES_DURATIONS || result->nans || isinf(result->max_abs));
    add_text(line, "name", pair->name);
    add_text(line, "status", status ? status : "equal");
    add_number_if(line, "count", run->was_run, result->count);
    add_number_if(line, "length", run->was_run, pair->length);
    add_number_if(line, "index", result->found, result->index);
    add_shape_if(line, "position", result->found && pair->axes.rank > 1, &pair->axes);
    add_real_if(line, "max_abs", has_largest, result->max_abs);
    add_real_if(line, "max_rel", has_largest && measures > MEASURES_DATES, result->max_rel);
    add_number_if(line, "nans", result->nans, result->nans);
    add_text(line, "note", run->note.message);
    add_statistics(line, measures, result);
}

static void describe_all(struct invocation *call) {
    const struct cli_args *args = &call->args;
    struct answer *answer = &call->answer;
    struct paired_members *pairs = answer->backing;
    struct parts *table = answer->parts;
    uint64_t differences = 0;
    bool all_ran = true;
    for (unsigned i = 0; i < table->count; i++) {
        const struct member_run *run = &pairs[i].run;
        describe_pair(args, &pairs[i], &table->items[i]);
        if (pairs[i].is_missing && args->given[OPTION_IGNORE_MISSING]) continue;
        call->members.asked++;
        call->members.with_hits += !table->items[i].is_json_only;
        differences += run->result.count;
        all_ran &= run->was_run;
        call->members.retyped += pairs[i].status && run->was_run;
        if (!run->was_run || pairs[i].measures != MEASURES_ALL) continue;
        uniqd_result_merge(&call->members.total, call->members.elements, &run->result,
                           pairs[i].length);
        call->members.elements += pairs[i].length;
    }
    answer->negative = call->members.with_hits;
    const bool is_diff = args->command->options & WITH(COUNT);
    const bool count_alone = args->given[OPTION_COUNT];
    struct properties *totals = &answer->properties;
    add_bool(totals, "equal", !answer->negative)->detail = is_diff;
    add_number_if(totals, "count", all_ran, differences)->detail = !count_alone;
    if (count_alone && all_ran) table->most = 0; /* else the table says why there is no count */
    if (count_alone) return;
    const unsigned first = totals->count;
    add_statistics(totals, call->members.elements ? MEASURES_ALL : MEASURES_NONE,
                   &call->members.total);
    for (unsigned i = first; i < totals->count; i++) totals->items[i].detail = true;
}

uniqd_status compare_members(struct invocation *call, uniqd_error *err) {
    TRY(selection_refuse_options(call, WITH(ROWS) | WITH(OFFSETS) | WITH(OUTPUT) | WITH(FIRST),
                                 err));
    struct container *a = &call->containers[INPUT_A], *b = &call->containers[INPUT_B];
    const char *prefixes = call->args.given[OPTION_STRIP_PREFIX];
    TRY(container_sort(a, prefixes, a->format->is_table, err));
    TRY(container_sort(b, prefixes, b->format->is_table, err));
    TRY(selection_check(call, err));
    TRY(answer_begin_members(&call->answer, a->count + b->count, sizeof(struct paired_members),
                             err));
    struct member_batch batch = {.call = call};
    const uniqd_status status = compare_all(&batch, err);
    batch_release(&batch);
    TRY(status);
    TRY(check_pairing(call, err));
    describe_all(call);
    return UNIQD_OK;
}
