#include "client/lib/job/call.h"

#include <stdlib.h>

#include "client/lib/job/in_stream.h"
#include "client/lib/memory/embedded.h"
#include "proto/util/error.h"

/* Finding the arrays */

/* To any place but the caller, one of the client's own sets is an array of its keys. */
static uniqd_status find_keys(struct call *call, const struct leaf *leaf, uniqd_error *err) {
    const struct key_set *set = &call->leaves[leaf->number].region->set;
    uniqd_array *array = leaf->array;
    const enum role role = leaf->role;
    if (leaf->index != NO_PARENT)
        return error_set(err, UNIQD_E_INVALID, "%s is a set, which cannot be part of an array",
                         leaf_name(leaf).text);
    TRY(key_set_check_use(set, &call->job, role, err));
    if (call->job.operation == UNIQD_OP_ADD && call->job.on != UNIQD_ON_CALLER)
        return error_set(err, UNIQD_E_INVALID,
                         "add runs where its set is, which is the place caller, not %s",
                         place_name(call->job.on));
    array->handle = 0;
    array->data = set->keys;
    if (role == ROLE_SET) array->length = set->length;
    return UNIQD_OK;
}

/* An array with one of the client's own handles becomes a view of the memory behind it. */
static uniqd_status find_region(struct call *call, const struct leaf *leaf, uniqd_error *err) {
    uniqd_array *array = leaf->array;
    if (array->named) return client_needs_daemon(call->client, "a named array", err);
    if (array->stream) return UNIQD_OK;
    if (array->handle & DAEMON_HANDLE_BIT && !client_is_embedded(call->client)) return UNIQD_OK;
    struct regions *regions = &call->client->regions;
    if (!array->handle && !regions->index && !shared_array_count) return UNIQD_OK;
    struct region **found = &call->leaves[leaf->number].region;
    *found = region_acquire(regions, array);
    if (!*found && !array->handle) TRY(region_acquire_foreign(regions, array, found, err));
    const struct region *region = *found;
    call->has_regions |= region != NULL;
    if (region && region->shared) call->shared_roles |= 1U << leaf->role;
    if (!array->handle) return UNIQD_OK;
    if (!region) return client_unknown_handle(call->client, array->handle, err);
    if (region->kind == REGION_SET) return find_keys(call, leaf, err);
    if (!array_fits(array, region->bytes))
        return view_check_bounds(*array, array->offset, region->bytes, leaf_name(leaf).text, "",
                                 err);
    array->handle = 0;
    array->data = region->data;
    return UNIQD_OK;
}

static uniqd_status make_leaves(struct call *call, unsigned roles, uniqd_error *err) {
    const struct leaf_counts counts = job_count_leaves(&call->job, roles);
    const size_t leaf_bytes = counts.leaves * sizeof *call->leaves;
    call->leaves = call->few_leaves;
    if (counts.children) {
        call->leaves = call->allocation =
            malloc(leaf_bytes + counts.children * sizeof(uniqd_array));
        if (!call->leaves) return error_set(err, UNIQD_E_NOMEM, "no memory for a job");
        job_move_children(&call->job, roles, (uniqd_array *)(call->leaves + counts.leaves));
    }
    memset(call->leaves, 0, leaf_bytes);
    call->roles = roles;
    call->child_count = counts.children;
    return UNIQD_OK;
}

uniqd_status call_open(struct call *call, uniqd_client *client, const uniqd_job *job,
                       struct deadline deadline, uniqd_error *err) {
    memset(call, 0, offsetof(struct call, job));
    call->request.deadline = deadline;
    call->client = client;
    call->job = *job;
    TRY(make_leaves(call, job_roles(job), err));
    if (job->on != UNIQD_ON_STREAM && job_has_leaf(job, call->roles, is_on_device))
        TRY(device_arrays_open(client, &call->job, &call->request.deadline, &call->devices, err));
    FOR_EACH_CALL_LEAF (leaf, call) TRY(find_region(call, &leaf, err));
    return UNIQD_OK;
}

void call_close(struct call *call) {
    call_unlock(call);
    if (call->devices) device_arrays_close(call->devices, status_has_result(call->request.status));
    call->devices = NULL;
    FOR_EACH_LEAF (leaf, &call->job, call->has_regions ? call->roles : 0)
        region_release(&call->client->regions, call->leaves[leaf.number].region,
                       call->request.deadline);
    call->roles = 0;
    free(call->allocation);
    call->allocation = NULL;
}

uniqd_status call_started(struct call *call, uniqd_status status) {
    if (!call->request.in_flight) call_unlock(call);
    /* An outcome, not a refusal: it is reported alike whether or not the job was sent. */
    if (status == UNIQD_E_DEADLINE) call->request.status = status;
    if (status == UNIQD_OK || status == UNIQD_E_DEADLINE) return UNIQD_OK;
    call_close(call);
    return status;
}

/* A job is never sent again, so it needs no more of a layout than its size and its columns. */
static void keep_sizes(uniqd_array *array, uniqd_record *record) {
    if (!array->record) return;
    *record = (uniqd_record){array->record->size, array_child_count(array), NULL};
    array->record = record;
}

void call_detach(struct call *call, uniqd_record records[ROLE_COUNT]) {
    call->job.predicate = (uniqd_predicate){0};
    FOR_EACH_ROLE_IN (role, call->roles) keep_sizes(job_field(&call->job, role), &records[role]);
    FOR_EACH_CALL_LEAF (leaf, call) keep_sizes(leaf.array, &call->leaves[leaf.number].record);
}

bool call_must_copy(const struct call *call, const struct leaf *leaf) {
    const uniqd_array *array = leaf->array;
    if (array->handle || array->named || array->stream) return false;
    const struct region *region = call->leaves[leaf->number].region;
    return !region || region->memfd < 0 || !view_is_aligned(array);
}

/* Locking shared arrays */

enum {
    /* Nothing wakes a process when another drops a record lock, so a waiter polls. */
    MIN_POLL_US = 20,
    MAX_POLL_US = 2000,
    /* How long a new call yields to waiters, which a busy loop would otherwise starve. */
    YIELD_US = 5 * MAX_POLL_US,
    DAEMON_MODES = MODE_BIT(DAEMON_READS) | MODE_BIT(DAEMON_WRITES),
    CALLER_MODES = MODE_BIT(CALLER_READS) | MODE_BIT(CALLER_WRITES),
    WRITING_MODES = MODE_BIT(DAEMON_WRITES) | MODE_BIT(CALLER_WRITES),
};

static const unsigned conflicts_of[MODE_COUNT] = {
    [MODE_DAEMON_READS] = MODE_BIT(CALLER_WRITES),
    [MODE_DAEMON_WRITES] = CALLER_MODES,
    [MODE_CALLER_WRITES] = CALLER_MODES | DAEMON_MODES,
    [MODE_CALLER_READS] = MODE_BIT(CALLER_WRITES) | MODE_BIT(DAEMON_WRITES),
};

static enum lock_mode mode_for(bool is_here, bool is_written) {
    if (is_here) return is_written ? MODE_CALLER_WRITES : MODE_CALLER_READS;
    return is_written ? MODE_DAEMON_WRITES : MODE_DAEMON_READS;
}

static void choose_modes(struct call *call, bool in_caller) {
    FOR_EACH_CALL_LEAF (leaf, call)
        if (call->leaves[leaf.number].region) call->leaves[leaf.number].region->first_use = NULL;
    FOR_EACH_CALL_LEAF (leaf, call) {
        struct call_leaf *use = &call->leaves[leaf.number];
        struct region *region = use->region;
        if (!region || !region->shared) continue;
        use->takes_lock = !region->first_use;
        if (use->takes_lock) region->first_use = use;
        enum lock_mode *mode = &region->first_use->lock_mode;
        const unsigned so_far = use->takes_lock ? 0 : 1U << *mode;
        *mode = mode_for(in_caller || so_far & CALLER_MODES || call_must_copy(call, &leaf),
                         so_far & WRITING_MODES || role_is_written(leaf.role));
    }
}

static void unlock_modes(struct call *call, unsigned modes) {
    if (!call->lock_count) return;
    FOR_EACH_CALL_LEAF (leaf, call) {
        struct call_leaf *use = &call->leaves[leaf.number];
        if (!use->is_locked || !(modes >> use->lock_mode & 1)) continue;
        shared_array_unlock(use->region->shared, use->lock_mode);
        use->is_locked = false;
        call->lock_count--;
    }
}

void call_unlock(struct call *call) { unlock_modes(call, CALLER_MODES | DAEMON_MODES); }

void call_unlock_copied(struct call *call) { unlock_modes(call, CALLER_MODES); }

struct lock_conflict {
    struct shared_array *array;
    unsigned modes;
};

/* All or none, so that two jobs cannot deadlock. */
static uniqd_status try_lock_all(struct call *call, bool yields, struct lock_conflict *conflict,
                                 uniqd_error *err) {
    FOR_EACH_CALL_LEAF (leaf, call) {
        struct call_leaf *use = &call->leaves[leaf.number];
        if (!use->takes_lock) continue;
        const enum lock_mode mode = use->lock_mode;
        const unsigned conflicts = conflicts_of[mode] | (yields ? MODE_BIT(WAITING) : 0);
        conflict->array = use->region->shared;
        const uniqd_status status =
            shared_array_try_lock(conflict->array, mode, conflicts, &conflict->modes, err);
        if (status != UNIQD_OK) {
            call_unlock(call);
            return status;
        }
        use->is_locked = true;
        call->lock_count++;
    }
    return UNIQD_OK;
}

uniqd_status call_lock(struct call *call, bool in_caller, bool may_follow, uniqd_error *err) {
    struct lock_conflict conflict;
    choose_modes(call, in_caller);
    uniqd_status status = try_lock_all(call, true, &conflict, err);
    if (status != UNIQD_E_AGAIN) return status;

    const uint64_t yield_until = now_us() + YIELD_US;
    struct shared_array *awaited = NULL;
    for (uint64_t poll_us = MIN_POLL_US;
         status == UNIQD_E_AGAIN && !(may_follow && conflict.modes & DAEMON_MODES);
         poll_us = MIN(2 * poll_us, MAX_POLL_US)) {
        if (!awaited && !(conflict.modes & MODE_BIT(WAITING)) &&
            !shared_array_try_lock(conflict.array, MODE_WAITING, 0, &(unsigned){0}, NULL))
            awaited = conflict.array;
        status = channel_sleep(&call->client->channel, call->request.deadline,
                               deadline_after(poll_us), err);
        if (status == UNIQD_OK)
            status = try_lock_all(call, !awaited && now_us() < yield_until, &conflict, err);
    }
    if (awaited) shared_array_unlock(awaited, MODE_WAITING);
    return status;
}

/* Running in the caller */

static uniqd_status run_on_cpu(struct call *call, struct task *task, uniqd_error *err) {
    const bool has_set = call->roles & ROLE_BIT(SET) && !call->job.set.children;
    struct region *region =
        has_set ? call->leaves[job_leaf_number(&call->job, ROLE_SET, NO_PARENT)].region : NULL;
    if (!region || region->kind != REGION_SET)
        return embedded_run(&call->job, task, &call->result, err);
    if (!task->job) TRY(task_open(task, &call->job, (struct backend *[ROLE_COUNT]){0}, err));
    task->set = &region->set;
    TRY(embedded_run(&call->job, task, &call->result, err));
    /* Under the lock, so that a forked child frees a set that is whole. */
    channel_lock(&call->client->channel);
    task_commit(task);
    channel_unlock(&call->client->channel);
    return UNIQD_OK;
}

void call_run_embedded(struct call *call, struct task *task) {
    channel_unlock(&call->client->channel);
    const uint64_t timeout_us = call->job.timeout_us;
    uniqd_error *err = &call->request.error;
    if (!deadline_time_left(call->request.deadline, &call->job.timeout_us))
        call->request.status = UNIQD_E_DEADLINE;
    else if (call->job.on == UNIQD_ON_STREAM)
        call->request.status = stream_run(&call->job, &call->result, err);
    else call->request.status = run_on_cpu(call, task, err);
    call->job.timeout_us = timeout_us; /* the whole of it, for messages */
    call_unlock(call);
    task_close(task);
    channel_lock(&call->client->channel);
}
