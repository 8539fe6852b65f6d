#include "daemon/lane.h"

#include <pthread.h>

#include "daemon/mailroom.h"
#include "proto/util/error.h"

/* After a step that the loop watched for, another often follows sooner than a thread wakes. */
static void await_order(struct lane *lane, bool spins) {
    for (const uint64_t until = spins ? now_us() + LINGER_US : 0; now_us() < until;)
        if (uv_sem_trywait(&lane->ordered) == 0) return;
    uv_sem_wait(&lane->ordered);
}

static void serve(void *argument) {
    struct lane *lane = argument;
    pthread_setname_np(pthread_self(), "uniqd-lane");
    for (await_order(lane, false); lane->order != LANE_EXIT;) {
        if (lane->order == LANE_RUN)
            lane->status = step_run(&lane->step, lane->number, &lane->stage, &lane->error);
        else
            lane->status = lane->backend->ops->wait(lane->backend, lane->number,
                                                    &lane->step.summary, &lane->error);
        const bool spins = lane->is_watched;
        /* The loop stops watching before it last looks, so one of the two sees the other. */
        atomic_store(&lane->finished, true);
        if (!lane->is_watched) uv_async_send(lane->wake);
        await_order(lane, spins);
    }
}

uniqd_status lane_open(struct lane *lane, struct backend *backend, unsigned number,
                       uv_async_t *wake, uniqd_error *err) {
    *lane = (struct lane){.backend = backend, .number = number, .wake = wake};
    int failure = uv_sem_init(&lane->ordered, 0);
    if (!failure && (failure = uv_thread_create(&lane->thread, serve, lane)))
        uv_sem_destroy(&lane->ordered);
    if (!failure) return UNIQD_OK;
    return error_set(err, UNIQD_E_SYSTEM, "cannot start a thread: %s", uv_strerror(failure));
}

void lane_close(struct lane *lane) {
    lane->order = LANE_EXIT;
    uv_sem_post(&lane->ordered);
    uv_thread_join(&lane->thread);
    uv_sem_destroy(&lane->ordered);
    stage_release(&lane->stage, lane->backend);
}

void lane_run(struct lane *lane, bool is_watched) {
    lane->is_watched = is_watched;
    lane->order = LANE_RUN;
    uv_sem_post(&lane->ordered);
}

void lane_wait(struct lane *lane) {
    lane->is_watched = false;
    lane->order = LANE_WAIT;
    uv_sem_post(&lane->ordered);
}

bool lane_collect(struct lane *lane) {
    return atomic_load(&lane->finished) && atomic_exchange(&lane->finished, false);
}
