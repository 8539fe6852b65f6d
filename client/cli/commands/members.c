#include "client/cli/commands/members.h"

#include <stdlib.h>

#include "client/cli/arrays/constant.h"
#include "client/cli/commands/jobs.h"
#include "client/cli/commands/sema.h"
#include "client/cli/util/progress_line.h"
#include "client/files/arrays/arrange.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

/* The result for one member, or for a pair with one name. The answer's properties point into it. */
struct member_outcome {
    const char *name, *status;
    bool was_run, has_errors, has_dates;
    bool is_unanswered; /* it was not run, and could have changed the answer */
    uniqd_result result;
    uint64_t length;
    struct array_shape position;
    uniqd_error note;
};

static uniqd_status refuse_options(const struct invocation *call, uint64_t options,
                                   uniqd_error *err) {
    const char *given = args_any_of(&call->args, options);
    if (!given) return UNIQD_OK;
    return error_set(err, UNIQD_E_INVALID, "%s is for one array; name it, as in %s:NAME", given,
                     call->containers[INPUT_A].name.text);
}

/* The same command for one member. The caller ends it with member_end(). */
static struct invocation member_call(const struct invocation *call) {
    return (struct invocation){call->args, call->style, call->client, .is_for_member = true};
}

static void member_end(struct invocation *member, struct invocation *call) {
    /* Of several places, the one that comes first in the list is named: a GPU before any CPU. */
    const uniqd_place on = member->result.ran_on;
    if (on && (!call->result.ran_on || on < call->result.ran_on)) {
        call->result.ran_on = on;
        call->result.gpu = member->result.gpu;
    }
    answer_release(&member->answer);
    free(member->expression);
    for (unsigned i = 0; i < MAX_OPERANDS; i++) array_release(&member->inputs[i]);
}

static uniqd_status begin_table(struct answer *answer, unsigned count,
                                struct member_outcome **outcomes, struct properties **lines,
                                uniqd_error *err) {
    answer->is_tabular = true;
    TRY(answer_add_parts(answer, "members", count, lines, err));
    TRY(answer_add_backing(answer, count, sizeof **outcomes, err));
    *outcomes = answer->backing;
    return UNIQD_OK;
}

/* Counting */

static bool wants_listings(const struct cli_args *args) {
    const char *const *given = args->given;
    return args->command->options & WITH(TOP) && (given[OPTION_TOP] || given[OPTION_COUNTS] ||
                                                  given[OPTION_FIRST] || given[OPTION_LIMIT]);
}

/* For a member whose predicate was refused. When in doubt, it could match. */
static bool could_match(const struct invocation *member) {
    const struct array *array = &member->inputs[INPUT_A];
    const struct field *field = array->layout.fields;
    const char *value = member->args.given[OPTION_VALUE];
    if (!array->length) return false;
    if (args_inverts(&member->args)) return true;
    if (!field || array->layout.is_record || !field->unsupported) return !member->is_other_kind;
    const bool seeks_numbers =
        member->args.given[OPTION_WHERE] || (value && constant_is_nan(value)) ||
        (args_has_set(&member->args) && !layout_is_coded(&member->inputs[INPUT_B].layout));
    return !field->is_string || !seeks_numbers;
}

/* Each member converts the set to its own units and codes, and codes are rewritten in place. */
static uniqd_status lend_set(struct invocation *call, struct invocation *member, uniqd_error *err) {
    struct array *set = &call->inputs[INPUT_B], *lent = &member->inputs[INPUT_B];
    if (!args_has_set(&call->args)) return UNIQD_OK;
    TRY(array_arrange(set, set->order, err));
    TRY(array_borrow(set, lent, err));
    return layout_is_coded(&lent->layout) ? array_own(lent, err) : UNIQD_OK;
}

/* A member that cannot be asked is noted and left out; a damaged one is an error. */
static uniqd_status count_member(struct invocation *member, struct container *container,
                                 unsigned index, struct member_outcome *out, uniqd_error *err) {
    const uniqd_status loaded = container_load(container, index, member->inputs, &out->note);
    uniqd_status status = loaded;
    if (status == UNIQD_OK) status = sema_check(member, &out->note);
    if (status == UNIQD_OK) status = member->args.command->run(member, &out->note);
    out->was_run = status == UNIQD_OK;
    out->length = member->inputs->length;
    out->is_unanswered = !out->was_run && (loaded != UNIQD_OK || could_match(member));
    if (out->was_run) *out->note.message = '\0';
    if (out->was_run || status == (loaded == UNIQD_OK ? UNIQD_E_INVALID : UNIQD_E_UNAVAILABLE))
        return UNIQD_OK;
    *err = out->note;
    return status;
}

uniqd_status count_members(struct invocation *call, uniqd_error *err) {
    TRY(refuse_options(call, WITH(ROWS) | WITH(OFFSETS) | WITH(OUTPUT) | WITH(INVERSE), err));
    struct container *container = &call->containers[INPUT_A];
    const bool lists = wants_listings(&call->args);
    const bool has_total = call->args.command->options & WITH(VALUE);
    struct member_outcome *outcomes;
    struct properties *lines;
    TRY(begin_table(&call->answer, container->count, &outcomes, &lines, err));
    for (unsigned i = 0; i < container->count; i++) {
        struct invocation member = member_call(call);
        struct member_outcome *outcome = &outcomes[i];
        if (!lists) member.args.given[OPTION_COUNT] = "";
        progress_at_member(i, container->count);
        uniqd_status status = lend_set(call, &member, err);
        if (status == UNIQD_OK) status = count_member(&member, container, i, outcome, err);
        if (lists && outcome->was_run) status = answer_move_into(&member.answer, &lines[i], err);
        member_end(&member, call);
        TRY(status);
        add_text(&lines[i], "name", container->names[i]);
        add_number_if(&lines[i], "count", outcome->was_run, member.result.count);
        add_number_if(&lines[i], "length", outcome->was_run, outcome->length);
        add_text(&lines[i], "note", outcome->note.message);
        call->result.count += outcome->was_run ? member.result.count : 0;
        call->seeks_nan |= member.seeks_nan;
        call->members.asked += outcome->was_run;
        /* A bare table of distinct has no total, and a line with a note for each member. */
        if (outcome->is_unanswered && (has_total || lists) && !call->members.unanswered++)
            call->members.cause = outcome->note;
        call->members.with_hits += outcome->was_run && member.result.count;
        call->members.elements += outcome->was_run ? outcome->length : 0;
    }
    if (container->count && !call->members.asked)
        return error_set(
            err, UNIQD_E_INVALID, "%s",
            (call->members.unanswered ? &call->members.cause : &outcomes->note)->message);
    if (has_total)
        add_number_if(&call->answer.properties, "count", !call->members.unanswered,
                      call->result.count)
            ->detail = true;
    return UNIQD_OK;
}

/* Comparing */

/* A table's types are guesses, and a unit is converted, so there only the kind counts. */
static bool types_match(const struct layout *a, const struct layout *b, bool are_guessed) {
    if (a->is_record != b->is_record || a->count != b->count) return false;
    for (unsigned i = 0; i < a->count; i++) {
        const struct field *left = &a->fields[i], *right = &b->fields[i];
        if (left->count != right->count ||
            strcmp(field_kind_name(left), field_kind_name(right)) != 0)
            return false;
        if (!are_guessed && !field_is_time(left) &&
            strcmp(field_type_name(left), field_type_name(right)) != 0)
            return false;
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
    bool has_changed = false;
    for (struct field *field = layout->fields; field < layout->fields + layout->count; field++) {
        if (!field->unsupported || !field->bytes) continue;
        *field = (struct field){.type = UNIQD_U8,
                                .count = field->bytes,
                                .offset = field->offset,
                                .bytes = field->bytes};
        layout->is_record = has_changed = true;
    }
    return has_changed;
}

static void note_forms(const struct array *a, const struct array *b, struct member_outcome *out) {
    error_format(&out->note, "%s %s in A, %s %s in B", layout_type_name(&a->layout),
                 shape_text(&a->shape).text, layout_type_name(&b->layout),
                 shape_text(&b->shape).text);
}

static uniqd_status run_pair(struct invocation *member, struct member_outcome *out,
                             uniqd_error *err) {
    const struct array *a = &member->inputs[INPUT_A];
    TRY(sema_check(member, err));
    TRY(run_diff(member, err));
    out->was_run = true;
    out->has_dates = layout_date_count(&a->layout);
    out->result = member->result;
    out->has_errors &= !layout_is_coded(&a->layout) && out->result.max_abs_index < a->length;
    if (out->result.found)
        out->position = shape_locate(&a->shape, member->args.order, out->result.index);
    return UNIQD_OK;
}

static uniqd_status compare_pair(struct invocation *member, bool types_are_guessed,
                                 struct member_outcome *out, uniqd_error *err) {
    struct array *a = &member->inputs[INPUT_A], *b = &member->inputs[INPUT_B];
    const bool same_shape = shapes_match(&a->shape, &b->shape);
    out->length = a->length;
    out->has_errors = true;
    if (!same_shape || !types_match(&a->layout, &b->layout, types_are_guessed)) {
        out->status = same_shape ? "another type" : "another shape";
        note_forms(a, b, out);
        /* How far apart f32 and bf16 are is worth knowing, if the two can be compared at all. */
        const uniqd_status status = same_shape ? run_pair(member, out, err) : UNIQD_OK;
        return status == UNIQD_E_INVALID ? UNIQD_OK : status;
    }
    const bool as_bytes = view_as_bytes(a) && view_as_bytes(b);
    if (as_bytes || layout_is_coded(&a->layout)) { /* a tolerance is meant for the numbers */
        member->args.rtol = member->args.atol = 0;
        member->args.given[OPTION_SAME] = NULL;
        out->has_errors = false;
    }
    if (as_bytes) error_format(&out->note, "compared as bytes");
    out->length = a->length;
    if (member->args.rtol && layout_date_count(&a->layout) == a->layout.count) {
        member->args.rtol = 0;
        error_format(&out->note, "dates, compared without --rtol");
    }
    TRY(run_pair(member, out, err));
    out->status = out->result.equal ? NULL : "different";
    return UNIQD_OK;
}

static uniqd_status compare_named(struct invocation *call, unsigned index,
                                  struct member_outcome *out, uniqd_error *err) {
    struct container *a = &call->containers[INPUT_A], *b = &call->containers[INPUT_B];
    unsigned other;
    *out = (struct member_outcome){a->names[index], .status = "missing in B"};
    if (!container_has(b, out->name, &other)) return UNIQD_OK;
    struct invocation member = member_call(call);
    member.args.given[OPTION_LIMIT] = NULL; /* it cuts the table */
    uniqd_status status = container_load(a, index, &member.inputs[INPUT_A], err);
    if (status == UNIQD_OK) status = container_load(b, other, &member.inputs[INPUT_B], err);
    if (status == UNIQD_OK)
        status =
            compare_pair(&member, a->format->guesses_types || b->format->guesses_types, out, err);
    member_end(&member, call);
    return status;
}

static void describe_outcome(const struct member_outcome *outcome, struct properties *line) {
    const uniqd_result *result = &outcome->result;
    const bool has_errors = outcome->was_run && outcome->has_errors;
    line->is_json_only = !outcome->status;
    add_text(line, "name", outcome->name);
    add_text(line, "status", outcome->status ? outcome->status : "equal");
    add_number_if(line, "count", outcome->was_run, result->count);
    add_number_if(line, "length", outcome->was_run, outcome->length);
    add_number_if(line, "index", result->found, result->index);
    add_shape_if(line, "position", outcome->position.rank > 1, &outcome->position);
    add_real_if(line, "max_abs", has_errors, result->max_abs);
    add_real_if(line, "max_rel", has_errors && !outcome->has_dates, result->max_rel);
    add_number_if(line, "nans", result->nans, result->nans);
    add_text(line, "note", outcome->note.message);
}

static void finish_comparison(struct invocation *call, unsigned count) {
    struct answer *answer = &call->answer;
    const struct member_outcome *outcomes = answer->backing;
    struct parts *table = answer->parts;
    call->members.asked = table->count = count;
    bool all_ran = true;
    for (unsigned i = 0; i < count; i++) {
        describe_outcome(&outcomes[i], &table->items[i]);
        call->members.with_hits += outcomes[i].status != NULL;
        call->result.count += outcomes[i].result.count;
        all_ran &= outcomes[i].was_run;
    }
    answer->negative = call->members.with_hits;
    const bool is_diff = call->args.command->options & WITH(COUNT);
    const bool count_alone = call->args.given[OPTION_COUNT];
    add_bool(&answer->properties, "equal", !answer->negative)->detail = is_diff;
    add_number_if(&answer->properties, "count", all_ran, call->result.count)->detail = !count_alone;
    if (count_alone && all_ran) table->most = 0; /* else the table says why there is no count */
}

uniqd_status compare_members(struct invocation *call, uniqd_error *err) {
    TRY(refuse_options(call, WITH(ROWS) | WITH(OFFSETS) | WITH(OUTPUT) | WITH(FIRST), err));
    struct container *a = &call->containers[INPUT_A], *b = &call->containers[INPUT_B];
    TRY(container_sort(a, call->args.given[OPTION_STRIP_PREFIX], err));
    TRY(container_sort(b, call->args.given[OPTION_STRIP_PREFIX], err));
    struct member_outcome *outcomes;
    struct properties *lines;
    TRY(begin_table(&call->answer, a->count + b->count, &outcomes, &lines, err));
    unsigned count = 0, unused;
    for (; count < a->count; count++) {
        progress_at_member(count, a->count);
        TRY(compare_named(call, count, &outcomes[count], err));
    }
    for (unsigned i = 0; i < b->count; i++)
        if (!container_has(a, b->names[i], &unused))
            outcomes[count++] = (struct member_outcome){b->names[i], .status = "missing in A"};
    finish_comparison(call, count);
    return UNIQD_OK;
}
