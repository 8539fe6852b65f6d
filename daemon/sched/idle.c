#include "daemon/sched/idle.h"

enum { CHECKS_PER_PERIOD = 8, MIN_INTERVAL_MS = 100, MAX_INTERVAL_MS = 60000 };
enum { MAX_CLOSED_AT_ONCE = 64 }; /* files, so that the loop is never held for long */

struct old_staging {
    struct staging staging;
    struct backend *backend;
};

static void release_staging(void *object) {
    struct old_staging *old = object;
    staging_release(&old->staging, old->backend);
}

/* Gives whether any executor may still have a staging buffer. */
static bool release_idle_staging(struct device *device, uint64_t since_us) {
    bool any_left = false;
    FOR_EACH_EXECUTOR (executor, device) {
        if (executor->job || (executor->staging.memory && executor->staged_us > since_us)) {
            any_left = true;
        } else if (executor->staging.memory) {
            struct old_staging old = {executor->staging, executor->backend};
            executor->staging = (struct staging){0};
            defer_free(device->loop, &device->allocator, release_staging, &old, sizeof old);
        }
    }
    return any_left;
}

uint64_t idle_period_ms(const struct limits *limits) {
    return limit_value(limits, LIMIT_IDLE_SECONDS, 0) * 1000;
}

uint64_t idle_interval_ms(const struct limits *limits) {
    const uint64_t interval_ms = MAX(idle_period_ms(limits) / CHECKS_PER_PERIOD, MIN_INTERVAL_MS);
    return MIN(interval_ms, MAX_INTERVAL_MS);
}

static void release_idle(uv_timer_t *timer) {
    struct idle *idle = CONTAINER_OF(timer, struct idle, timer);
    const uint64_t now_ms = now_us() / 1000;
    const uint64_t period_ms = idle_period_ms(&idle->users->accounting.limits);
    const uint64_t since_us = (now_ms - MIN(now_ms, period_ms)) * 1000;
    bool any_left = idle->jobs->counts.all || idle->users->workers.running;
    unsigned closed = 0;
    while (closed < MAX_CLOSED_AT_ONCE && version_close_one_idle(idle->users, since_us)) closed++;
    any_left |= idle->users->open_named_files > 0;
    FOR_EACH_DEVICE (device, idle->devices) {
        cache_evict_unused(device, since_us);
        any_left |= release_idle_staging(device, since_us) || device->copy_count;
    }
    if (closed == MAX_CLOSED_AT_ONCE) uv_timer_start(timer, release_idle, 1, 0);
    else if (any_left) idle_watch(idle);
}

void idle_watch(struct idle *idle) {
    if (uv_is_active((uv_handle_t *)&idle->timer)) return;
    uv_timer_start(&idle->timer, release_idle, idle_interval_ms(&idle->users->accounting.limits),
                   0);
}
