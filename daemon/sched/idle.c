#include "daemon/sched/idle.h"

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
static bool release_stages(struct device *device, uint64_t since_us) {
    bool any_left = false;
    FOR_EACH_EXECUTOR (executor, device) {
        if (executor->job || (executor->stage.memory && executor->staged_us > since_us)) {
            any_left = true;
        } else if (executor->stage.memory) {
            struct old_stage old = {executor->stage, executor->backend};
            executor->stage = (struct staging){0};
            defer_free(device->loop, &device->allocator, release_stage, &old, sizeof old);
        }
    }
    return any_left;
}

static uint64_t period_ms(const struct idle *idle) {
    return limit_value(&idle->users->accounting.limits, LIMIT_IDLE_SECONDS, 0) * 1000;
}

static void look(uv_timer_t *timer) {
    struct idle *idle = CONTAINER_OF(timer, struct idle, timer);
    const uint64_t now_ms = now_us() / 1000;
    const uint64_t since_us = (now_ms - MIN(now_ms, period_ms(idle))) * 1000;
    bool any_left = idle->jobs->counts.all || idle->users->workers.running;
    unsigned closed = 0;
    while (closed < MAX_CLOSED_AT_ONCE && version_close_one_idle(idle->users, since_us)) closed++;
    any_left |= idle->users->open_named_files > 0;
    FOR_EACH_DEVICE (device, idle->devices) {
        cache_evict_unused(device, since_us);
        any_left |= release_stages(device, since_us);
    }
    if (closed == MAX_CLOSED_AT_ONCE) uv_timer_start(timer, look, 1, 0);
    else if (any_left) idle_watch(idle);
}

void idle_watch(struct idle *idle) {
    if (uv_is_active((uv_handle_t *)&idle->timer)) return;
    const uint64_t interval_ms = MAX(period_ms(idle) / LOOKS_PER_PERIOD, MIN_INTERVAL_MS);
    uv_timer_start(&idle->timer, look, MIN(interval_ms, MAX_INTERVAL_MS), 0);
}
