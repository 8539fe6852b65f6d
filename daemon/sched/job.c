#include "daemon/sched/job.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "daemon/device/disposal.h"
#include "daemon/sched/placement.h"
#include "daemon/server.h"
#include "kernels/expr/program.h"
#include "proto/model/names.h"
#include "proto/util/error.h"
#include "proto/wire/plain.h"

static void close_task(void *task) { task_close(task); }

static void drop_task(struct job *job) {
    sources_unbind(job);
    if (!job->scratch.user) {
        task_close(&job->task);
        return;
    }
    dispose(&job_server(job)->loop, job->device, close_task, &job->task, sizeof job->task);
    job->task = (struct task){0};
    charge_release(&job->scratch);
}

/* All but the job itself, while its request still leads to the server. */
static void let_go(struct job *job) {
    drop_task(job);
    unplace_job(job);
    sources_free(job);
    for (unsigned i = 0; i < job->lock_count; i++) buffer_unref(job->locks[i].buffer);
}

/* A job is too large for malloc()'s own caches. */
static struct job *job_new(struct scheduler *scheduler) {
    struct job *job = scheduler->spare_count ? scheduler->spare_jobs[--scheduler->spare_count]
                                             : calloc(1, sizeof *job);
    return job ? memset(job, 0, offsetof(struct job, spec)) : NULL;
}

static void job_free(struct scheduler *scheduler, struct job *job) {
    FOR_EACH_ROLE_IN (role, job->returned_roles) free(job->returned[role]);
    allocations_free(job->parts);
    if (!MAX_SPARE_JOBS || scheduler->spare_count == MAX_SPARE_JOBS) free(job);
    else scheduler->spare_jobs[scheduler->spare_count++] = job;
}

static void init_task(struct job *job, struct device *const locations[ROLE_COUNT],
                      struct predicate predicate) {
    struct backend *gpus[ROLE_COUNT] = {0};
    FOR_EACH_ROLE_IN (role, job->roles)
        gpus[role] = locations[role] ? locations[role]->backend : NULL;
    task_init(&job->task, &job->spec, gpus, predicate);
}

uniqd_status job_open_task(struct job *job, struct predicate predicate, uniqd_error *err) {
    struct device *locations[ROLE_COUNT];
    memcpy((void *)locations, (void *)job->locations, sizeof locations);
    FOR_EACH_SOURCE (role, job) locations[role] = source_location(job, role);
    init_task(job, locations, predicate);
    if (predicate.program)
        TRY(request_charge(job->request, program_facts(predicate.program).memory_bytes,
                           "the compiled expression", err));
    return place_job(&job_server(job)->devices, job, locations, err);
}

void job_reset_task(struct job *job) {
    const struct predicate predicate = task_take_predicate(&job->task);
    drop_task(job);
    init_task(job, job->locations, predicate);
}

void job_move(struct job *job, struct device *device) {
    if (device == job->device) return;
    unplace_job(job);
    place_job_on(job, device);
}

void job_fail(struct job *job, uniqd_status status, const uniqd_error *error) {
    if (job->status != UNIQD_OK) return;
    job->status = status;
    job->error = *error;
}

static void on_lock_granted(struct lock_ticket *ticket) {
    struct job *job = ticket->owner;
    if (--job->locks_awaited == 0) scheduler_update(&job_server(job)->scheduler, job);
}

static void add_lock(struct job *job, struct buffer *buffer, bool writes) {
    struct buffer_lock *lock = job->locks;
    while (lock < job->locks + job->lock_count && lock->buffer != buffer) lock++;
    if (lock == job->locks + job->lock_count)
        job->locks[job->lock_count++] = (struct buffer_lock){
            buffer_ref(buffer), {.on_granted = on_lock_granted, .owner = job}, buffer->spoil_count};
    lock->ticket.writes |= writes;
}

uniqd_status job_check_range(const uniqd_array *array, enum role role, uint64_t available,
                             const char *where, uniqd_error *err) {
    if (array_fits(array, available)) return UNIQD_OK;
    const struct span span = array_span(array);
    return error_set(err, UNIQD_E_INVALID,
                     "%s is out of range: it needs %" PRIu64 " bytes from offset %" PRId64
                     ", but %s has %" PRIu64,
                     role_name(role), (uint64_t)(span.high - span.low),
                     (int64_t)array->offset + span.low, where, available);
}

static uniqd_status resolve_handle(struct job *job, enum role role, uniqd_error *err) {
    uniqd_array *array = job_field(&job->spec, role);
    struct buffer *buffer;
    TRY(handle_find(job->request->connection, array->handle, &buffer, err));
    TRY(job_check_range(array, role, buffer->bytes, "its handle's memory", err));
    if (role_is_written(role) && !buffer->writable)
        return error_set(err, UNIQD_E_INVALID, "%s lies in %s", role_name(role),
                         buffer->is_shared ? "read-only shared memory"
                                           : "a named array, which is read-only");
    add_lock(job, buffer, role_is_written(role));
    if (buffer->location->backend->is_gpu) job->locations[role] = buffer->location;
    if (buffer->view.version) TRY(source_find(job, role, &buffer->view, err));
    array->handle = 0;
    array->data = buffer->data;
    return UNIQD_OK;
}

static uniqd_status resolve_returned(struct job *job, enum role role, uint64_t *capacity,
                                     uniqd_error *err) {
    uniqd_array *array = job_field(&job->spec, role);
    const uint64_t bytes = array_bytes(array);
    if (bytes > *capacity)
        return error_set(err, UNIQD_E_LIMIT,
                         "%s has room for %" PRIu64 " bytes, but a reply's payload has %" PRIu64
                         " left; give it a handle",
                         role_name(role), bytes, *capacity);
    *capacity -= bytes;
    TRY(request_charge(job->request, bytes, "the reply", err));
    array->offset = 0;
    job->returned_roles |= 1U << role;
    array->data = job->returned[role] = malloc(MAX(bytes, 1));
    if (array->data) return UNIQD_OK;
    return error_set(err, UNIQD_E_NOMEM, "the daemon has no memory for a reply");
}

static uniqd_status resolve_arrays(struct job *job, const struct frame *frame, uniqd_error *err) {
    uint64_t reply_capacity = job->request->connection->transport->max_payload;
    FOR_EACH_ROLE_IN (role, job->roles) {
        const uniqd_array *array = job_field(&job->spec, role);
        if (array->handle) {
            TRY(resolve_handle(job, role, err));
        } else if (array->named) {
            TRY(source_find(job, role, NULL, err));
        } else if (role_is_written(role)) {
            TRY(resolve_returned(job, role, &reply_capacity, err));
        } else {
            TRY(job_check_range(array, role, frame->payload_size, "the payload", err));
            job_field(&job->spec, role)->data = frame->payload;
        }
    }
    return job_check_overlap(&job->spec, job->roles, err);
}

static uniqd_status prepare(struct job *job, const Uniqd__Job *message, const struct frame *frame,
                            uniqd_error *err) {
    TRY(message ? job_decode(message, &job->spec, &job->parts, err)
                : plain_job_decode(job->request->frame, &job->spec, &job->parts, err));
    if (job->parts)
        TRY(request_charge(job->request, allocations_size(job->parts), "the request", err));
    job->roles = job_roles(&job->spec);
    TRY(resolve_arrays(job, frame, err));
    if (task_lowers_quickly(&job->spec)) {
        struct predicate predicate;
        TRY(task_lower(&job->spec, &predicate, err));
        return job_open_task(job, predicate, err);
    }
    /* It takes its place in its arrays' order now, and waits on the CPU for a device. */
    init_task(job, job->locations, (struct predicate){0});
    place_job_on(job, devices_cpu(&job_server(job)->devices));
    parsing_start(job);
    return UNIQD_OK;
}

void job_pin_arrays(struct job *job) {
    if (!job->device->backend->is_gpu) return;
    for (struct buffer_lock *lock = job->locks; lock < job->locks + job->lock_count; lock++)
        buffer_pin_for(lock->buffer, job->device->backend);
}

uniqd_status job_submit(struct request *request, const Uniqd__Job *message,
                        const struct frame *frame, uniqd_error *err) {
    struct scheduler *scheduler = &request->connection->server->scheduler;
    struct job *job = job_new(scheduler);
    if (!job) return error_set(err, UNIQD_E_NOMEM, "the daemon has no memory for another job");
    job->request = request;
    const uniqd_status status = prepare(job, message, frame, err);
    if (status != UNIQD_OK) {
        let_go(job);
        job_free(scheduler, job);
        return status;
    }

    LIST_INSERT_HEAD(&request->connection->jobs, job, of_connection);
    job->locks_awaited = job->lock_count;
    scheduler_add(scheduler, job);
    job_pin_arrays(job);
    /* All of a job's claims are queued at once, so two jobs can never wait for each other. */
    for (struct buffer_lock *lock = job->locks; lock < job->locks + job->lock_count; lock++)
        rwlock_acquire(&lock->buffer->lock, &lock->ticket);
    return UNIQD_OK;
}

void job_cancel(struct job *job, enum stop_mode mode, const char *why) {
    uniqd_error error;
    error_format(&error, "%s was cancelled: %s", operation_name(job->spec.operation), why);
    scheduler_interrupt(&job_server(job)->scheduler, job, mode, UNIQD_E_CANCELLED, &error);
}

void job_cancel_for(struct job *job, struct request *canceller, enum stop_mode mode,
                    const char *why) {
    canceller->next = job->cancellers;
    job->cancellers = canceller;
    canceller->connection->waiting_cancels++;
    job_cancel(job, mode, why);
}

bool job_has_reachable_output(const struct job *job) {
    for (const struct buffer_lock *lock = job->locks; lock < job->locks + job->lock_count; lock++) {
        const struct buffer *buffer = lock->buffer;
        if (lock->ticket.writes && (buffer->references > 1 || buffer->is_shared || buffer->import))
            return true;
    }
    return false;
}

static void reply_with_result(struct job *job, uniqd_status status, const uniqd_result *result) {
    struct iovec payload[ROLE_COUNT];
    size_t parts = 0;
    FOR_EACH_ROLE_IN (role, job->returned_roles) {
        const size_t size = element_size(job_array(&job->spec, role));
        payload[parts++] =
            (struct iovec){job->returned[role], job_written(&job->spec, result, role) * size};
    }
    job->device->jobs_done++;
    request_reply_with_result(job->request, status, &job->error, result, payload, parts);
}

/* Leaves any message in the job. */
static uniqd_status outcome_of(struct job *job, uniqd_result *result) {
    for (unsigned i = 0; i < job->lock_count && job->status == UNIQD_OK; i++)
        job->status = memfd_check_map(&job->locks[i].buffer->shared.map, &job->error);
    if (job->status == UNIQD_OK) job->status = sources_check(job, &job->error);
    if (job->status == UNIQD_OK) return task_result(&job->task, result, &job->error);
    if (!task_has_spoiled_input(&job->task)) return job->status;
    for (struct buffer_lock *lock = job->locks; lock < job->locks + job->lock_count; lock++)
        lock->buffer->spoil_count += lock->ticket.writes;
    const uniqd_error cause = job->error;
    error_format(&job->error, "%s stopped midway, so the array's contents are undefined: %s",
                 operation_name(job->spec.operation), cause.message);
    return job->status;
}

void job_finish(struct job *job) {
    struct scheduler *scheduler = &job_server(job)->scheduler;
    LIST_REMOVE(job, of_connection);
    uniqd_result result = {0};
    const uniqd_status status = outcome_of(job, &result);
    for (struct buffer_lock *lock = job->locks; lock < job->locks + job->lock_count; lock++)
        rwlock_release(&lock->buffer->lock, &lock->ticket);
    metrics_count_job(&job_server(job)->metrics, job->spec.operation, job->device->backend->is_gpu,
                      status, scheduler->tick_us - job->arrived_us);
    let_go(job);
    if (job->status == UNIQD_OK) reply_with_result(job, status, &result);
    else request_answer(job->request, status, &job->error);
    for (struct request *cancel = job->cancellers, *next; cancel; cancel = next) {
        next = cancel->next;
        cancel->connection->waiting_cancels--;
        request_answer(cancel, UNIQD_OK, NULL);
    }
    job_free(scheduler, job);
}
