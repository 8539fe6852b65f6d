#include "daemon/device/executor.h"

#include <pthread.h>

#include "daemon/util/tick.h"
#include "proto/util/error.h"

/* Busy-polls after a watched step, since another often follows. Pairs with executor_post(). */
static void await_command(struct executor *executor, bool spins) {
    for (const uint64_t until = spins ? now_us() + BUSY_POLL_US : 0; now_us() < until;)
        if (uv_sem_trywait(&executor->has_command) == 0) return;
    uv_sem_wait(&executor->has_command);
}

static void serve(void *argument) {
    struct executor *executor = argument;
    pthread_setname_np(pthread_self(), "uniqd-executor");
    for (await_command(executor, false); executor->command != EXECUTOR_EXIT;) {
        if (executor->command == EXECUTOR_RUN)
            executor->status =
                step_run(&executor->step, executor->stream, &executor->staging, &executor->error);
        else
            executor->status = executor->backend->ops->wait(
                executor->backend, executor->stream, &executor->step.summary, &executor->error);
        const bool spins = executor->is_watched;
        /* Releases the step's results to executor_collect(). Sequentially consistent, as is the
         * loop's clearing of is_watched before its last collect: one of the two sees the other. */
        atomic_store(&executor->finished, true);
        if (!executor->is_watched) uv_async_send(executor->wake);
        await_command(executor, spins);
    }
}

uniqd_status executor_open(struct executor *executor, struct backend *backend, unsigned stream,
                           uv_async_t *wake, uniqd_error *err) {
    *executor = (struct executor){.backend = backend, .stream = stream, .wake = wake};
    int failure = uv_sem_init(&executor->has_command, 0);
    if (!failure && (failure = uv_thread_create(&executor->thread, serve, executor)))
        uv_sem_destroy(&executor->has_command);
    if (!failure) return UNIQD_OK;
    return error_set(err, UNIQD_E_SYSTEM, "cannot start a thread: %s", uv_strerror(failure));
}

void executor_close(struct executor *executor) {
    executor_post(executor, EXECUTOR_EXIT, false);
    uv_thread_join(&executor->thread);
    uv_sem_destroy(&executor->has_command);
    staging_release(&executor->staging, executor->backend);
}

void executor_post(struct executor *executor, enum executor_command command, bool is_watched) {
    executor->is_watched = is_watched;
    executor->command = command;
    uv_sem_post(&executor->has_command);
}

bool executor_collect(struct executor *executor) {
    return atomic_load(&executor->finished) && atomic_exchange(&executor->finished, false);
}
