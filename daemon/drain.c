#include "daemon/drain.h"

#include "daemon/memory/cache.h"
#include "daemon/sched/job.h"
#include "daemon/server.h"
#include "daemon/util/log.h"
#include "proto/util/error.h"

void drain_begin(struct server *server, struct device *gpu) {
    log_line("gpu %u is being taken back", gpu->backend->gpu);
    gpu->state = DEVICE_DRAINING;
    gpu->drained_us = now_us() + server->options->drain_seconds * UINT64_C(1000000);
}

static bool needs(const struct job *job, const struct device *gpu) {
    if (job->device == gpu) return true;
    FOR_EACH_SOURCE (role, job)
        if (job->sources[role].copy && job->sources[role].copy->location == gpu) return true;
    for (const struct buffer_lock *lock = job->locks; lock < job->locks + job->lock_count; lock++) {
        const struct buffer *buffer = lock->buffer;
        if (buffer->location == gpu) return true;
        /* It holds up the unpinning; a job that waits behind that does not. */
        if (buffer->shared.pinner == gpu->backend && lock->ticket.granted) return true;
    }
    return false;
}

static void interrupt_jobs(struct scheduler *scheduler, struct device *gpu) {
    uniqd_error error;
    error_format(&error, "the administrator took GPU %u back before this could finish",
                 gpu->backend->gpu);
    reservation_refuse_all(gpu, UNIQD_E_UNAVAILABLE, &error);
    const bool is_in_grace = now_us() < gpu->drained_us + IN_PLACE_GRACE_MS * UINT64_C(1000);
    const enum stop_mode mode = is_in_grace ? SPARE_IN_PLACE : ABORT_IN_PLACE;
    struct job *job;
    TAILQ_FOREACH (job, &scheduler->jobs.all, in_table)
        if (needs(job, gpu)) scheduler_interrupt(scheduler, job, mode, UNIQD_E_UNAVAILABLE, &error);
}

bool drain_advance(struct server *server, struct device *gpu) {
    /* Every time, since an allocation that was under way may have ended since. */
    handles_revoke(&server->handles, gpu);
    cache_clear(gpu);
    const bool has_pins = buffers_unpin_for(&server->buffers, gpu->backend);
    if (now_us() >= gpu->drained_us) interrupt_jobs(&server->scheduler, gpu);
    /* Whatever holds some of its memory holds a charge, until a worker is freeing it. */
    return !has_pins && !gpu->load_jobs && !gpu->accounting->usage[gpu->slot].used &&
           TAILQ_EMPTY(&gpu->memory_waiters) && !gpu->headroom.being_freed &&
           !gpu->trimmer.is_working;
}
