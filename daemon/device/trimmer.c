#include "daemon/device/trimmer.h"

#include "proto/util/base.h"

enum { QUIET_MS = 2000 };

static void trim(uv_work_t *work) {
    struct backend *backend = CONTAINER_OF(work, struct trimmer, work)->backend;
    backend->ops->trim(backend);
}

static void after_trim(uv_work_t *work, int status) {
    CONTAINER_OF(work, struct trimmer, work)->is_working = false;
}

static void on_quiet(uv_timer_t *timer) {
    struct trimmer *trimmer = CONTAINER_OF(timer, struct trimmer, timer);
    if (trimmer->is_working) {
        trimmer_postpone(trimmer);
        return;
    }
    trimmer->is_working = true;
    uv_queue_work(timer->loop, &trimmer->work, trim, after_trim);
}

void trimmer_init(struct trimmer *trimmer, uv_loop_t *loop, struct backend *backend) {
    *trimmer = (struct trimmer){.backend = backend};
    uv_timer_init(loop, &trimmer->timer);
    uv_unref((uv_handle_t *)&trimmer->timer);
}

void trimmer_postpone(struct trimmer *trimmer) {
    if (trimmer->backend->ops->trim) uv_timer_start(&trimmer->timer, on_quiet, QUIET_MS, 0);
}
