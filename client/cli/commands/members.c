#include "client/cli/commands/members.h"

#include "client/cli/commands/batch.h"
#include "client/cli/commands/operands.h"
#include "client/cli/commands/selection.h"
#include "client/cli/commands/sema.h"
#include "client/cli/util/progress_line.h"
#include "client/files/arrays/arrange.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

/* The answer's properties point into it. */
struct member_count {
    const char *name;
    uint64_t length;
    bool could_match;    /* so that the answer is incomplete unless it was run */
    const char *if_none; /* a note for a count of 0 */
    struct member_run run;
};

static bool is_count(const struct cli_args *args) { return args->command->options & WITH(VALUE); }

static bool wants_listings(const struct cli_args *args) {
    const char *const *given = args->given;
    return args->command->options & WITH(TOP) && (given[OPTION_TOP] || given[OPTION_COUNTS] ||
                                                  given[OPTION_FIRST] || given[OPTION_LIMIT]);
}

/* For a member whose predicate was refused. When in doubt, it could match. */
static bool could_match(const struct invocation *member) {
    const struct array *array = &member->inputs[INPUT_A];
    return array->length && (args_inverts(&member->args) || !member->is_other_kind);
}

/* Each member converts the set to its own units, and its own order of fields. */
static uniqd_status lend_set(struct invocation *call, struct invocation *member, uniqd_error *err) {
    struct array *set = &call->inputs[INPUT_B];
    if (!args_has_set(&call->args)) return UNIQD_OK;
    TRY(array_arrange(set, set->order, err));
    return array_borrow(set, &member->inputs[INPUT_B], err);
}

static uniqd_status check_member(struct invocation *member, uniqd_error *err) {
    if (args_has_set(&member->args)) TRY(operands_pair(member, err));
    return sema_check(member, err);
}

/* distinct has no job over many arrays, and may list each member's values. */
static uniqd_status list_values(struct invocation *member, struct member_run *out,
                                struct properties *line, uniqd_error *err) {
    const bool lists = wants_listings(&member->args);
    if (!lists) member->args.given[OPTION_COUNT] = "";
    TRY(member->args.command->run(member, err));
    out->was_run = true;
    out->result = member->result;
    return lists ? answer_move_into(&member->answer, line, err) : UNIQD_OK;
}

/* A member that cannot be asked is noted and left out; a damaged one is an error. */
static uniqd_status ask_member(struct member_batch *batch, struct invocation *member,
                               unsigned index, struct member_count *out, struct properties *line,
                               uniqd_error *err) {
    struct container *container = &batch->call->containers[INPUT_A];
    TRY(lend_set(batch->call, member, err));
    const uniqd_status loaded = container_load(container, index, member->inputs, err);
    uniqd_status status = loaded == UNIQD_OK ? check_member(member, err) : loaded;
    *out = (struct member_count){
        container->names[index], member->inputs->length, loaded != UNIQD_OK || could_match(member),
        status == UNIQD_OK ? sema_explain_miss(member) : "", .run.may_be_refused = true};
    batch->call->seeks_nan |= member->seeks_nan;
    if (status == UNIQD_OK && is_count(&member->args))
        return batch_add(batch, member, UNIQD_OP_COUNT, &out->run, err);
    if (status == UNIQD_OK) status = list_values(member, &out->run, line, err);
    if (status != (loaded == UNIQD_OK ? UNIQD_E_INVALID : UNIQD_E_UNAVAILABLE)) return status;
    out->run.note = *err;
    return UNIQD_OK;
}

static uniqd_status ask_all(struct member_batch *batch, uniqd_error *err) {
    struct invocation *call = batch->call;
    const struct container *container = &call->containers[INPUT_A];
    struct member_count *counts = call->answer.backing;
    struct parts *table = call->answer.parts;
    for (unsigned i = 0; i < container->count; i++) {
        if (!member_is_chosen(&call->args, container->names[i])) continue;
        const unsigned line = table->count++;
        struct invocation member = member_call(call);
        progress_at_member(i, container->count);
        const uniqd_status status =
            ask_member(batch, &member, i, &counts[line], &table->items[line], err);
        member_end(&member, call);
        TRY(status);
    }
    return batch_run(batch, err);
}

static void add_line(struct invocation *call, const struct member_count *member,
                     struct properties *line) {
    const struct member_run *run = &member->run;
    add_text(line, "name", member->name);
    add_number_if(line, "count", run->was_run, run->result.count);
    add_number_if(line, "length", run->was_run, member->length);
    if (is_count(&call->args))
        add_percent(line, "percent", run->result.count, run->was_run ? member->length : 0);
    add_text(line, "note",
             run->was_run && !run->result.count ? member->if_none : run->note.message);
    call->result.count += run->result.count;
    call->members.asked += run->was_run;
    call->members.with_hits += run->result.count > 0;
    call->members.elements += run->was_run ? member->length : 0;
    /* A bare table of distinct has no total, and a line with a note for each member. */
    const bool must_be_whole = is_count(&call->args) || wants_listings(&call->args);
    if (!run->was_run && member->could_match && must_be_whole && !call->members.unanswered++)
        call->members.cause = run->note;
}

uniqd_status count_members(struct invocation *call, uniqd_error *err) {
    TRY(selection_refuse_options(
        call, WITH(ROWS) | WITH(OFFSETS) | WITH(WHOLE_ROWS) | WITH(OUTPUT) | WITH(INVERSE), err));
    TRY(selection_check(call, err));
    struct answer *answer = &call->answer;
    TRY(answer_begin_members(answer, call->containers[INPUT_A].count, sizeof(struct member_count),
                             err));
    struct member_batch batch = {.call = call};
    const uniqd_status status = ask_all(&batch, err);
    batch_release(&batch);
    TRY(status);

    const struct member_count *counts = answer->backing;
    const struct parts *table = answer->parts;
    for (unsigned i = 0; i < table->count; i++) add_line(call, &counts[i], &table->items[i]);
    if (table->count && !call->members.asked)
        return error_set(
            err, UNIQD_E_INVALID, "%s",
            (call->members.unanswered ? &call->members.cause : &counts->run.note)->message);
    if (is_count(&call->args))
        add_number_if(&answer->properties, "count", !call->members.unanswered, call->result.count)
            ->detail = true;
    return UNIQD_OK;
}
