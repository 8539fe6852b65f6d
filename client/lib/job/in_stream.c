#include "client/lib/job/in_stream.h"

#include <inttypes.h>
#include <stdlib.h>

#include "client/lib/memory/cuda_driver.h"
#include "client/lib/memory/embedded.h"
#include "client/lib/memory/leaves.h"
#include "client/lib/memory/plugin.h"
#include "client/lib/memory/view.h"
#include "kernels/enqueue.h"
#include "kernels/step.h"
#include "proto/model/overlap.h"
#include "proto/util/error.h"

struct stream_job {
    struct borrowed_stream stream;
    bool has_stream;
    void **others; /* the stream's, with room for one for each leaf */
    void *few_others[ROLE_COUNT];
    struct backend **child_gpus;
    void *context;   /* NULL if no device array has an element */
    bool is_on_host; /* so far that is the context of pinned memory, which any other can use */
    struct entered_context entered;
    const struct plugin *plugin;
    struct backend *backend;
    struct task task;
};

/* Finding the context and the streams */

static void add_stream(struct stream_job *state, void *stream) {
    struct borrowed_stream *all = &state->stream;
    if (!state->has_stream) {
        state->has_stream = true;
        all->stream = stream;
        all->is_private = stream == UNIQD_NO_STREAM;
    }
    if (stream == all->stream || stream == UNIQD_NO_STREAM) return;
    if (!all->other_count || state->others[all->other_count - 1] != stream)
        state->others[all->other_count++] = stream;
}

static int compare_streams(const void *a, const void *b) {
    const uintptr_t left = (uintptr_t) * (void *const *)a, right = (uintptr_t) * (void *const *)b;
    return (left > right) - (left < right);
}

static void drop_repeated_streams(struct stream_job *state) {
    const unsigned count = state->stream.other_count;
    if (count < 2) return;
    qsort(state->others, count, sizeof *state->others, compare_streams);
    unsigned kept = 1;
    for (unsigned i = 1; i < count; i++)
        if (state->others[i] != state->others[kept - 1]) state->others[kept++] = state->others[i];
    state->stream.other_count = kept;
}

/* False if it is in another context than the memory before it. */
static bool add_memory(struct stream_job *state, const struct device_pointer *memory,
                       bool is_written) {
    state->stream.has_host_visible |= is_written && (memory->is_on_host || memory->is_managed);
    if (!state->context || (state->is_on_host && !memory->is_on_host)) {
        state->context = memory->context;
        state->stream.ordinal = memory->ordinal;
        state->is_on_host = memory->is_on_host;
    }
    return memory->is_on_host || memory->context == state->context;
}

static uniqd_status refuse_context(const struct stream_job *state,
                                   const struct device_pointer *memory, const char *what,
                                   uniqd_error *err) {
    return error_set(
        err, UNIQD_E_UNAVAILABLE,
        "%s is not %s as the arrays before it; a job in a stream needs them on one", what,
        memory->ordinal == state->stream.ordinal ? "in the same CUDA context" : "on the same GPU");
}

static uniqd_status make_lists(struct stream_job *state, const uniqd_job *job, unsigned roles,
                               uniqd_error *err) {
    const struct leaf_counts counts = job_count_leaves(job, roles);
    state->others = state->few_others;
    if (counts.children) {
        state->child_gpus = malloc((counts.children + counts.leaves) * sizeof(void *));
        if (!state->child_gpus) return error_set(err, UNIQD_E_NOMEM, "no memory for a job");
        state->others = (void **)(state->child_gpus + counts.children);
    }
    state->stream.others = state->others;
    return UNIQD_OK;
}

/* Whatever it returns, free the state's child_gpus. */
static uniqd_status find_arrays(struct stream_job *state, const uniqd_job *job, uniqd_error *err) {
    const unsigned roles = job_roles(job);
    TRY(make_lists(state, job, roles, err));
    struct allocation_cache cache;
    cache.count = 0;
    FOR_EACH_LEAF (leaf, job, roles) {
        if (!leaf.array->stream) continue;
        add_stream(state, leaf.array->stream);
        if (!leaf.array->length) continue;
        struct device_pointer memory;
        TRY(driver_locate_leaf(&cache, &leaf, &memory, err));
        if (!add_memory(state, &memory, role_is_written(leaf.role)))
            return refuse_context(state, &memory, leaf_name(&leaf).text, err);
    }
    drop_repeated_streams(state);
    if (state->has_stream) return UNIQD_OK;
    return error_set(err, UNIQD_E_INVALID,
                     "the place stream is for CUDA memory, but the job has no device array");
}

/* Borrowing them */

static uniqd_status check_may_wait(const struct borrowed_stream *all, uniqd_error *err) {
    for (unsigned i = 0; i < all->other_count; i++) TRY(driver_check_may_wait(all->others[i], err));
    return driver_check_may_wait(all->stream, err);
}

/* Kernels use a leaf where it lies, or else it is staged as host memory is. */
static uniqd_status open_task(struct stream_job *state, const uniqd_job *job, uniqd_error *err) {
    struct backend *gpus[ROLE_COUNT] = {0}, **child_gpu = state->child_gpus;
    FOR_EACH_LEAF (leaf, job, job_roles(job)) {
        const uniqd_array *array = leaf.array;
        const bool is_accessible = !array->length || (array->stream && view_is_aligned(array));
        *(leaf.index == NO_PARENT ? &gpus[leaf.role] : child_gpu++) =
            is_accessible ? state->backend : NULL;
    }
    TRY(task_open(&state->task, job, gpus, err));
    state->task.child_gpus = state->child_gpus;
    return UNIQD_OK;
}

/* Whatever it returns, it pairs with close_job(). */
static uniqd_status open_job(struct stream_job *state, const uniqd_job *job, uniqd_error *err) {
    TRY(plugin_load(&state->plugin, err));
    TRY(driver_enter(state->context, &state->entered, err));
    if (!state->stream.enqueues) TRY(check_may_wait(&state->stream, err));
    state->stream.context_id = state->entered.id;
    state->stream.allocator = job->allocator;
    state->stream.nosync = job->nosync && !state->stream.other_count && !state->stream.is_private;
    TRY(state->plugin->borrow(&state->stream, &state->backend, err));
    return open_task(state, job, err);
}

static uniqd_status close_job(struct stream_job *state, uniqd_status status, uniqd_error *err) {
    if (state->backend) {
        const bool has_result = status_has_result(status);
        task_close(&state->task);
        const uniqd_status ended =
            state->plugin->give_back(state->backend, !has_result, has_result ? err : NULL);
        if (has_result && ended != UNIQD_OK) status = ended;
    }
    driver_leave(state->entered);
    return status;
}

/* Running */

static uniqd_status run_task(struct stream_job *state, uniqd_job *job, uniqd_result *out,
                             uniqd_error *err) {
    const uint64_t deadline = state->stream.deadline;
    if (deadline != NO_DEADLINE && !(job->timeout_us = us_until(deadline))) return UNIQD_E_DEADLINE;
    const uniqd_status status = task_run(&state->task, state->backend, out, err);
    const bool may_run_elsewhere = status == UNIQD_E_NOMEM || status == UNIQD_E_UNAVAILABLE;
    if (!may_run_elsewhere || !task_has_spoiled_input(&state->task)) return status;
    const uniqd_error cause = *err;
    return error_set(err, UNIQD_E_DEVICE,
                     "the job ran in place, so the array's contents are undefined; %s",
                     cause.message);
}

static uniqd_status run(struct stream_job *state, uniqd_job *job, uniqd_result *out,
                        uniqd_error *err) {
    TRY(find_arrays(state, job, err));
    if (!state->context) return embedded_run(job, &state->task, out, err);
    uniqd_status status = open_job(state, job, err);
    if (status == UNIQD_OK) status = run_task(state, job, out, err);
    return close_job(state, status, err);
}

uniqd_status stream_run(uniqd_job *job, uniqd_result *out, uniqd_error *err) {
    struct stream_job state = {.stream.deadline = deadline_after(job->timeout_us)};
    const uniqd_status status = run(&state, job, out, err);
    free(state.child_gpus);
    out->ran_on = UNIQD_ON_STREAM;
    return status;
}

/* Enqueuing */

#define REFUSE(...) return error_set(err, UNIQD_E_INVALID, __VA_ARGS__)

static uniqd_status check_lengths(const uniqd_array *a, const uniqd_array *b, uniqd_error *err) {
    if (a->length == b->length) return UNIQD_OK;
    REFUSE("a job that does not wait needs one length, but input has %" PRIu64
           " elements and other has %" PRIu64,
           a->length, b->length);
}

static uniqd_status check_enqueued(const uniqd_job *job, uniqd_error *err) {
    if (array_has_text(&job->input))
        REFUSE("a job that does not wait takes no text, since the host must read its offsets");
    FOR_EACH_LEAF (leaf, job, job_roles(job)) {
        const uniqd_array *array = leaf.array;
        if (array->handle || array->named || (array->length && !array->stream))
            REFUSE("a job that does not wait needs device arrays, but %s is %s",
                   leaf_name(&leaf).text,
                   array->named    ? "named"
                   : array->handle ? "resident"
                                   : "in host memory");
        if (array->length && !view_is_aligned(array))
            REFUSE("a job that does not wait needs aligned numbers, but %s is not aligned for %s",
                   leaf_name(&leaf).text, type_name(array->type));
    }
    if (job->input.length && job_is_in_place(job))
        REFUSE("a job that does not wait takes no output in place");
    if (!job_array(job, ROLE_OTHER)) return UNIQD_OK;
    for (uint32_t i = 0; job_is_each(job) && i < job->input.length; i++)
        TRY(blame_child(check_lengths(&job->input.children[i], &job->other.children[i], err), i,
                        err));
    return check_lengths(&job->input, &job->other, err);
}

static uniqd_status find_result(struct stream_job *state, const uniqd_device_result *result,
                                uniqd_error *err) {
#define FIELD(name)                                                                                \
    { "the result's " #name, result->name, sizeof *result->name }
    const struct {
        const char *name;
        void *pointer;
        size_t size;
    } fields[] = {FIELD(count),   FIELD(index),   FIELD(found),         FIELD(equal),
                  FIELD(max_abs), FIELD(max_rel), FIELD(max_abs_index), FIELD(max_rel_index),
                  FIELD(nans),    FIELD(finite),  FIELD(mean_abs),      FIELD(rmse),
                  FIELD(rel_l2),  FIELD(cosine),  FIELD(input_rms),     FIELD(other_rms),
                  FIELD(max_ulps)};
    struct device_pointer memory = {0};
    for (size_t i = 0; i < COUNT_OF(fields); i++) {
        if (!fields[i].pointer) continue;
        if ((uintptr_t)fields[i].pointer % fields[i].size)
            REFUSE("%s is not aligned", fields[i].name);
        const uniqd_array bytes = uniqd_on_device(
            uniqd_view(UNIQD_U8, fields[i].pointer, fields[i].size), state->stream.stream);
        /* They are usually parts of one struct. */
        if (memory.bytes && view_lies_in(&bytes, memory.base, memory.bytes)) continue;
        TRY(driver_locate(&bytes, fields[i].name, &memory, err));
        if (!add_memory(state, &memory, true))
            return refuse_context(state, &memory, fields[i].name, err);
    }
    return UNIQD_OK;
}

static uniqd_status enqueue(struct stream_job *state, const uniqd_job *job,
                            const uniqd_device_result *result, uniqd_error *err) {
    TRY(check_enqueued(job, err));
    TRY(find_arrays(state, job, err));
    if (state->stream.is_private)
        REFUSE("a job that does not wait needs a stream to be ordered in, not UNIQD_NO_STREAM");
    TRY(find_result(state, result, err));
    if (!state->context) return embedded_run(job, &state->task, &(uniqd_result){0}, err);
    uniqd_status status = open_job(state, job, err);
    if (status == UNIQD_OK) status = task_enqueue(&state->task, state->backend, result, err);
    return close_job(state, status, err);
}

uniqd_status stream_enqueue(const uniqd_job *job, const uniqd_device_result *result,
                            uniqd_error *err) {
    struct stream_job state = {.stream = {.enqueues = true, .deadline = NO_DEADLINE}};
    const uniqd_status status = enqueue(&state, job, result, err);
    free(state.child_gpus);
    return status;
}
