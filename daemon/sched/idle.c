#include "daemon/sched/idle.h"

#include "daemon/device/disposal.h"
#include "daemon/memory/cache.h"
#include "daemon/server.h"

enum { LOOKS_PER_PERIOD = 8, MIN_INTERVAL_MS = 100, MAX_INTERVAL_MS = 60000 };
enum { MAX_CLOSED_AT_ONCE = 64 }; /* files, so that the loop is never held for long */

struct old_stage {
    struct staging stage;
    struct backend *backend;
};

static void release_stage(void *thing) {
    struct old_stage *old = thing;
    staging_release(&old->stage, old->backend);
}

/* Gives whether any executor may still have a staging buffer. */
static bool release_stages(uv_loop_t *loop, struct device *device, uint64_t since_us) {
    bool any_left = false;
    for (struct executor *executor = device->executors;
         executor < device->executors + device->executor_count; executor++) {
        if (executor->job || (executor->stage.memory && executor->staged_us > since_us)) {
            any_left = true;
        } else if (executor->stage.memory) {
            struct old_stage old = {executor->stage, executor->backend};
            executor->stage = (struct staging){0};
            dispose(loop, device, release_stage, &old, sizeof old);
        }
    }
    return any_left;
}

static uint64_t period_ms(const struct server *server) {
    return limit_value(&server->users.accounting.limits, LIMIT_IDLE_SECONDS, 0) * 1000;
}

static void look(uv_timer_t *timer) {
    struct server *server = CONTAINER_OF(timer, struct server, idle_timer);
    const uint64_t now_ms = now_us() / 1000;
    const uint64_t since_us = (now_ms - MIN(now_ms, period_ms(server))) * 1000;
    bool any_left = server->scheduler.jobs.counts.all || server->users.workers.running;
    unsigned closed = 0;
    while (closed < MAX_CLOSED_AT_ONCE && version_close_one_idle(&server->users, since_us))
        closed++;
    any_left |= server->users.open_named_files > 0;
    for (unsigned i = 0; i < server->devices.count; i++) {
        cache_evict_unused(&server->devices.all[i], since_us);
        any_left |= release_stages(&server->loop, &server->devices.all[i], since_us);
    }
    if (closed == MAX_CLOSED_AT_ONCE) uv_timer_start(timer, look, 1, 0);
    else if (any_left) idle_watch(server);
}

void idle_init(struct server *server) {
    uv_timer_init(&server->loop, &server->idle_timer);
    uv_unref((uv_handle_t *)&server->idle_timer);
}

void idle_watch(struct server *server) {
    if (uv_is_active((uv_handle_t *)&server->idle_timer)) return;
    const uint64_t interval_ms = MAX(period_ms(server) / LOOKS_PER_PERIOD, MIN_INTERVAL_MS);
    uv_timer_start(&server->idle_timer, look, MIN(interval_ms, MAX_INTERVAL_MS), 0);
}
