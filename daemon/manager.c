#include "daemon/manager.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <systemd/sd-daemon.h>

#include "daemon/job.h"
#include "daemon/log.h"
#include "daemon/server.h"
#include "daemon/shutdown.h"

enum {
    FEEDS_PER_PERIOD = 4,
    COMPILE_PATIENCE_US = 600 * 1000 * 1000,
    SLOWEST_SORT_BYTES_PER_US = 50, /* far below any card's speed */
    EXIT_SECONDS = 10,
};

bool manager_is_listening(void) { return getenv("NOTIFY_SOCKET"); }

/* Other steps take milliseconds, but these two cannot be cut into slices. */
static uint64_t extra_patience_us(const struct lane *lane) {
    if (lane->step.kind == STEP_COMPILE) return COMPILE_PATIENCE_US;
    if (lane->job->spec.operation != UNIQD_OP_DISTINCT) return 0;
    return task_bytes(&lane->job->task) / SLOWEST_SORT_BYTES_PER_US;
}

static const struct device *find_hung_gpu(struct server *server) {
    const uint64_t now = now_us();
    FOR_EACH_GPU (gpu, &server->devices)
        for (const struct lane *lane = gpu->lanes; lane < gpu->lanes + gpu->lane_count; lane++)
            if (lane->job &&
                now - lane->started_us > server->manager.patience_us + extra_patience_us(lane))
                return gpu;
    return NULL;
}

/* On the loop, so that a loop that is stuck starves it too. */
static void feed(uv_timer_t *timer) {
    struct server *server = CONTAINER_OF(timer, struct server, manager.watchdog);
    const struct device *hung = find_hung_gpu(server);
    if (!hung) sd_notify(false, "WATCHDOG=1");
    else if (!server->manager.is_starving)
        log_error("gpu %u has stopped finishing steps, so the watchdog goes unfed",
                  hung->backend->gpu);
    server->manager.is_starving = hung;
}

void manager_open(struct server *server) {
    struct manager *manager = &server->manager;
    uint64_t period_us;
    if (sd_watchdog_enabled(false, &period_us) <= 0) return;
    manager->patience_us = period_us / 2;
    uv_timer_init(&server->loop, &manager->watchdog);
    uv_unref((uv_handle_t *)&manager->watchdog);
    uv_timer_start(&manager->watchdog, feed, 0, MAX(period_us / 1000 / FEEDS_PER_PERIOD, 1));
}

struct numbers {
    char text[MAX_GPUS * sizeof ",4294967295"];
};

static struct numbers gpus_in(struct devices *devices, bool serving) {
    struct numbers list = {""};
    char *end = list.text;
    FOR_EACH_GPU (gpu, devices)
        if (gpu->state != DEVICE_VACANT && device_serves(gpu) == serving)
            end += sprintf(end, "%s%u", end > list.text ? "," : "", gpu->backend->gpu);
    return list;
}

static const char *trouble_of(const struct server *server) {
    if (server->reload.has_failed) return "; the last reload failed, see the log";
    if (server->listeners.missing) return "; not listening on every address, see the log";
    if (!server->catalog.store) return "; no named arrays, see the log";
    if (server->options->bad_lines || server->tokens.bad_lines)
        return "; the settings or tokens have bad lines, see the log";
    return "";
}

/* Gives whether it has changed. */
static bool update_status(struct server *server) {
    const struct numbers serving = gpus_in(&server->devices, true);
    const struct numbers leaving = gpus_in(&server->devices, false);
    char status[sizeof server->manager.status];
    snprintf(status, sizeof status, "Serving from the CPU%s%s%s%s%s",
             *serving.text ? " and GPU " : "; no GPU: ",
             *serving.text ? serving.text : server->devices.no_gpu_reason.message,
             *leaving.text ? "; giving up GPU " : "", leaving.text, trouble_of(server));
    if (strcmp(status, server->manager.status) == 0) return false;
    memcpy(server->manager.status, status, sizeof status);
    return true;
}

void manager_tell_status(struct server *server) {
    if (!server->scheduler.stopping && update_status(server))
        sd_notifyf(false, "STATUS=%s", server->manager.status);
}

void manager_tell_ready(struct server *server) {
    if (server->scheduler.stopping) return;
    update_status(server);
    sd_notifyf(false, "READY=1\nSTATUS=%s", server->manager.status);
}

void manager_tell_reloading(void) {
    sd_notifyf(false, "RELOADING=1\nMONOTONIC_USEC=%" PRIu64, now_us());
}

void manager_tell_stopping(const struct server *server) {
    sd_notifyf(false, "STOPPING=1\nSTATUS=Stopping\nEXTEND_TIMEOUT_USEC=%u000000",
               server->options->drain_seconds + STOP_SECONDS + EXIT_SECONDS);
}
