#include "client/cli/commands/batch.h"

#include <stdlib.h>

#include "client/cli/commands/jobs.h"
#include "client/cli/commands/run.h"
#include "client/files/arrays/arrange.h"
#include "client/files/util/progress.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

/* An item takes several KiB, and fresh pages for more would cost more than another job does. */
enum { MAX_ITEMS = 512 };

struct batch_item {
    struct array inputs[MAX_OPERANDS];
    uniqd_job job;    /* without its arrays */
    char *expression; /* the job's text */
    struct member_run *out;
};

struct invocation member_call(struct invocation *call) {
    return (struct invocation){call->args, call->style, call->client, .parent = call};
}

/* Of several places, the one that comes first in the list is named: a GPU before any CPU. */
static void note_place(struct invocation *call, const uniqd_result *result) {
    if (!result->ran_on || (call->result.ran_on && result->ran_on >= call->result.ran_on)) return;
    call->result.ran_on = result->ran_on;
    call->result.gpu = result->gpu;
}

void member_end(struct invocation *member, struct invocation *call) {
    note_place(call, &member->result);
    answer_release(&member->answer);
    free(member->expression);
    array_release(&member->keys);
    for (unsigned i = 0; i < MAX_OPERANDS; i++) array_release(&member->inputs[i]);
}

static void move_operands(struct array *to, struct array *from) {
    memcpy(to, from, MAX_OPERANDS * sizeof *to);
    memset(from, 0, MAX_OPERANDS * sizeof *from);
}

static uniqd_status run_alone(struct invocation *call, struct batch_item *item, uniqd_error *err) {
    struct member_run *out = item->out;
    struct invocation member = member_call(call);
    move_operands(member.inputs, item->inputs);
    const uniqd_status status = run_for_result(&member, item->job, err);
    out->was_run = status == UNIQD_OK;
    if (out->was_run) out->result = member.result;
    member_end(&member, call);
    if (status != UNIQD_E_INVALID || !out->may_be_refused) return status;
    if (!*out->note.message) out->note = *err;
    return UNIQD_OK;
}

static unsigned side_count(uniqd_operation operation) {
    return operation == UNIQD_OP_DIFF ? MAX_OPERANDS : 1;
}

/* views has room for both sides. */
static uniqd_status run_as_one(struct invocation *call, struct batch_item **items, unsigned count,
                               uniqd_array *views, uniqd_result *results, uniqd_error *err) {
    uniqd_job job = items[0]->job;
    uniqd_array *const parents[] = {&job.input, &job.other};
    const unsigned sides = side_count(job.operation);
    for (unsigned side = 0; side < sides; side++, views += count) {
        for (unsigned i = 0; i < count; i++) views[i] = array_view(&items[i]->inputs[side]);
        *parents[side] = uniqd_each(views, count);
    }
    job.results = uniqd_view_results(results, count);
    uniqd_result total;
    progress_begin("scanning", call->containers[INPUT_A].name.text, 0);
    TRY(uniqd_run(call->client, &job, &total, err));
    note_place(call, &total);
    for (unsigned i = 0; i < count; i++) {
        for (unsigned side = 0; side < sides; side++)
            TRY(array_check_file(&items[i]->inputs[side], err));
        items[i]->out->was_run = true;
        items[i]->out->result = results[i];
    }
    return UNIQD_OK;
}

/* If the job is refused, each member runs alone: that shows whose fault it is, and may fit a quota.
 */
static uniqd_status run_group(struct invocation *call, struct batch_item **items, unsigned count,
                              uniqd_error *err) {
    uniqd_array *views = calloc(count, MAX_OPERANDS * sizeof *views);
    uniqd_result *results = calloc(count, sizeof *results);
    const uniqd_status status = views && results
                                    ? run_as_one(call, items, count, views, results, err)
                                    : error_set(err, UNIQD_E_NOMEM, "no memory for the results");
    free(views);
    free(results);
    if (status != UNIQD_E_INVALID && status != UNIQD_E_LIMIT) return status;
    for (unsigned i = 0; i < count; i++) TRY(run_alone(call, items[i], err));
    return UNIQD_OK;
}

#define ORDER_BY(member)                                                                           \
    if (a->member != b->member) return a->member < b->member ? -1 : 1

/* By what sema_check() fits to a member: a constant has its type, and a date its unit. */
static int compare_settings(const uniqd_job *a, const uniqd_job *b) {
    ORDER_BY(predicate.comparison);
    ORDER_BY(predicate.value.kind);
    ORDER_BY(predicate.value.as.u);
    ORDER_BY(equality);
    ORDER_BY(rtol);
    ORDER_BY(atol);
    return strcmp(a->predicate.text ? a->predicate.text : "",
                  b->predicate.text ? b->predicate.text : "");
}

static int by_settings(const void *left, const void *right) {
    const struct batch_item *a = *(struct batch_item *const *)left;
    const struct batch_item *b = *(struct batch_item *const *)right;
    const int order = compare_settings(&a->job, &b->job);
    return order ? order : (a > b) - (a < b);
}

static void release_items(struct member_batch *batch) {
    while (batch->count) {
        struct batch_item *item = &batch->items[--batch->count];
        for (unsigned i = 0; i < MAX_OPERANDS; i++) array_release(&item->inputs[i]);
        free(item->expression);
    }
    batch->bytes = 0;
}

uniqd_status batch_run(struct member_batch *batch, uniqd_error *err) {
    struct batch_item *sorted[MAX_ITEMS];
    for (unsigned i = 0; i < batch->count; i++) sorted[i] = &batch->items[i];
    qsort(sorted, batch->count, sizeof(struct batch_item *), by_settings);
    for (unsigned first = 0, end; first < batch->count; first = end) {
        for (end = first + 1; end < batch->count; end++)
            if (compare_settings(&sorted[first]->job, &sorted[end]->job) != 0) break;
        TRY(run_group(batch->call, sorted + first, end - first, err));
    }
    release_items(batch);
    return UNIQD_OK;
}

/* What it adds to a window. The daemon's own arrays are not sent, and take no memory here. */
static uint64_t bytes_in_window(const struct array *inputs) {
    uint64_t bytes = 0;
    for (const struct array *array = inputs; array < inputs + MAX_OPERANDS; array++)
        if (!array_is_named(array)) bytes = MAX(bytes, array_data_bytes(array));
    return bytes;
}

/* Alone, a member is cut into windows, is transposed only at need, and has its own set. A zip
 * cannot be one of many arrays. */
static bool can_share_a_job(struct invocation *member, uniqd_operation operation) {
    if (args_has_set(&member->args) || bytes_in_window(member->inputs) > WINDOW_BYTES) return false;
    for (unsigned side = 0; side < side_count(operation); side++) {
        struct array *array = &member->inputs[side];
        if (array->columns || layout_text_count(&array->layout)) return false;
        if (array_describe(array, &(uniqd_error){0}) != UNIQD_OK) return false;
        if (operation == UNIQD_OP_DIFF && !array_lies_in(array, member->args.order)) return false;
    }
    return true;
}

static void take_member(struct batch_item *item, struct invocation *member,
                        uniqd_operation operation, struct member_run *out) {
    item->job = job_for(member, operation);
    item->expression = member->expression;
    item->out = out;
    member->expression = NULL;
    move_operands(item->inputs, member->inputs);
}

uniqd_status batch_add(struct member_batch *batch, struct invocation *member,
                       uniqd_operation operation, struct member_run *out, uniqd_error *err) {
    if (!can_share_a_job(member, operation)) {
        struct batch_item item;
        take_member(&item, member, operation, out);
        const uniqd_status status = run_alone(batch->call, &item, err);
        free(item.expression);
        return status;
    }
    const uint64_t bytes = bytes_in_window(member->inputs);
    if (batch->count == MAX_ITEMS || batch->bytes + bytes > WINDOW_BYTES)
        TRY(batch_run(batch, err));
    const unsigned most = MIN(batch->call->containers[INPUT_A].count, MAX_ITEMS);
    if (!batch->items) batch->items = calloc(most, sizeof *batch->items);
    if (!batch->items) return error_set(err, UNIQD_E_NOMEM, "no memory for the members");
    struct batch_item *item = &batch->items[batch->count++];
    take_member(item, member, operation, out);
    batch->bytes += bytes;
    for (unsigned side = 0; side < side_count(operation); side++)
        TRY(array_arrange(&item->inputs[side], item->inputs[side].order, err));
    return UNIQD_OK;
}

void batch_release(struct member_batch *batch) {
    release_items(batch);
    free(batch->items);
}
