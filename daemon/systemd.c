#include "daemon/systemd.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <systemd/sd-daemon.h>

#include "daemon/util/log.h"

enum {
    PINGS_PER_PERIOD = 4,
    COMPILE_TIMEOUT_US = 600 * 1000 * 1000,
    SLOWEST_SORT_BYTES_PER_US = 50, /* far below any GPU's speed */
    EXIT_SECONDS = 10,
};

bool systemd_is_listening(void) { return getenv("NOTIFY_SOCKET"); }

/* Other steps take milliseconds, but these two cannot be cut into slices. */
static uint64_t extra_timeout_us(const struct executor *executor) {
    if (executor->step.kind == STEP_COMPILE) return COMPILE_TIMEOUT_US;
    if (!operation_of(&executor->job->spec)->may_sort) return 0;
    return task_bytes(&executor->job->task) / SLOWEST_SORT_BYTES_PER_US;
}

static const struct device *find_hung_gpu(struct server *server) {
    const uint64_t now = now_us();
    FOR_EACH_GPU (gpu, &server->services.devices)
        FOR_EACH_EXECUTOR (executor, gpu)
            if (executor->job && now - executor->started_us >
                                     server->systemd.timeout_us + extra_timeout_us(executor))
                return gpu;
    return NULL;
}

/* On the loop, so that a stuck loop trips the watchdog too. */
static void ping_watchdog(uv_timer_t *timer) {
    struct server *server = CONTAINER_OF(timer, struct server, systemd.watchdog);
    const struct device *hung = find_hung_gpu(server);
    if (!hung) sd_notify(false, "WATCHDOG=1");
    else if (!server->systemd.has_found_hang)
        log_error("gpu %u has stopped finishing steps, so the watchdog goes unfed",
                  hung->backend->gpu);
    server->systemd.has_found_hang = hung;
}

void systemd_open(struct server *server) {
    struct systemd *systemd = &server->systemd;
    uint64_t period_us;
    if (sd_watchdog_enabled(false, &period_us) <= 0) return;
    systemd->timeout_us = period_us / 2;
    uv_timer_init(&server->services.loop, &systemd->watchdog);
    uv_unref((uv_handle_t *)&systemd->watchdog);
    uv_timer_start(&systemd->watchdog, ping_watchdog, 0,
                   MAX(period_us / 1000 / PINGS_PER_PERIOD, 1));
}

struct numbers {
    char text[MAX_GPUS * sizeof ",4294967295"];
};

static bool is_leaving(const struct device *gpu) {
    return gpu->state != DEVICE_VACANT && !device_serves(gpu);
}

static bool is_released(const struct device *gpu) {
    return device_serves(gpu) && !device_has_context(gpu);
}

static struct numbers gpus_in(struct devices *devices, bool (*is_listed)(const struct device *)) {
    struct numbers list = {""};
    char *end = list.text;
    FOR_EACH_GPU (gpu, devices)
        if (is_listed(gpu))
            end += sprintf(end, "%s%u", end > list.text ? "," : "", gpu->backend->gpu);
    return list;
}

static const char *warning_of(const struct server *server) {
    if (server->reload.has_failed) return "; the last reload failed, see the log";
    if (server->listeners.missing) return "; not listening on every address, see the log";
    if (!server->services.catalog.store) return "; no named arrays, see the log";
    if (server->services.options->bad_lines || server->services.tokens.bad_lines)
        return "; the settings or tokens have bad lines, see the log";
    return "";
}

/* Gives whether it has changed. */
static bool update_status(struct server *server) {
    const struct numbers serving = gpus_in(&server->services.devices, device_serves);
    const struct numbers leaving = gpus_in(&server->services.devices, is_leaving);
    const struct numbers released = gpus_in(&server->services.devices, is_released);
    char status[sizeof server->systemd.status];
    snprintf(status, sizeof status, "Serving from the CPU%s%s%s%s%s%s%s",
             *serving.text ? " and GPU " : "; no GPU: ",
             *serving.text ? serving.text : server->services.devices.no_gpu_reason.message,
             *released.text ? "; no context while idle on GPU " : "", released.text,
             *leaving.text ? "; giving up GPU " : "", leaving.text, warning_of(server));
    if (strcmp(status, server->systemd.status) == 0) return false;
    memcpy(server->systemd.status, status, sizeof status);
    return true;
}

void systemd_notify_status(struct server *server) {
    if (!services_are_stopping(&server->services) && update_status(server))
        sd_notifyf(false, "STATUS=%s", server->systemd.status);
}

void systemd_notify_ready(struct server *server) {
    if (services_are_stopping(&server->services)) return;
    update_status(server);
    sd_notifyf(false, "READY=1\nSTATUS=%s", server->systemd.status);
}

void systemd_notify_reloading(void) {
    sd_notifyf(false, "RELOADING=1\nMONOTONIC_USEC=%" PRIu64, now_us());
}

void systemd_notify_stopping(const struct server *server) {
    sd_notifyf(false, "STOPPING=1\nSTATUS=Stopping\nEXTEND_TIMEOUT_USEC=%u000000",
               server->services.options->drain_seconds + STOP_SECONDS + EXIT_SECONDS);
}
