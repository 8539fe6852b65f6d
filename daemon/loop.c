#include "daemon/loop.h"

#include <stdlib.h>
#include <unistd.h>

#include "daemon/reload.h"
#include "daemon/rpc/dispatch.h"
#include "daemon/systemd.h"
#include "daemon/util/log.h"
#include "proto/util/error.h"

enum {
    SPIN_US = 25,         /* the longest that sockets and timers wait while memory is polled */
    MAX_MAPPINGS = 65530, /* Linux's default for a process; each open file is mapped too */
};

static void do_nothing(uv_idle_t *spinner) {}

/* Rings and executors are polled in memory, so many times for each system call. */
static void on_tick(uv_prepare_t *prepare) {
    struct server *server = CONTAINER_OF(prepare, struct server, tick);
    struct scheduler *scheduler = &server->services.scheduler;
    struct ring_poller *poller = &server->listeners.context.ring_poller;
    struct tick *tick = &server->services.tick;
    uint64_t now = tick_read_clock(tick);
    const uint64_t end = now + SPIN_US;
    bool is_busy;
    tick->has_socket_waiting = false;
    throttle_tick(&tick->throttle);
    do {
        ring_poller_poll(poller, now);
        is_busy = scheduler_advance(scheduler, now) || !ring_poller_is_idle(poller);
    } while (is_busy && !tick->has_socket_waiting && (now = tick_read_clock(tick)) < end);

    if (is_busy || !throttle_is_idle(&tick->throttle) || now < tick->awake_until_us)
        uv_idle_start(&server->spinner, do_nothing);
    else uv_idle_stop(&server->spinner);
    if (scheduler->shutdown.has_begun && !scheduler->jobs.counts.all) uv_stop(prepare->loop);
}

static void on_signal(uv_signal_t *signal, int number) {
    struct server *server = signal->data;
    if (number == SIGHUP) {
        reload_start(server);
        return;
    }
    systemd_notify_stopping(server);
    struct shutdown *shutdown = &server->services.scheduler.shutdown;
    const unsigned drain_seconds = server->services.options->drain_seconds;
    if (number == SIGINT || shutdown->has_begun || !drain_seconds)
        shutdown_now(shutdown, UNIQD_E_UNAVAILABLE, strsignal(number));
    else shutdown_drain(shutdown, drain_seconds, strsignal(number));
}

/* It keeps no loop running, but is caught to the end, so that none cuts the clean-up short. */
static void catch_signal(struct server *server, uv_signal_t *signal, int number) {
    uv_signal_init(&server->services.loop, signal);
    uv_unref((uv_handle_t *)signal);
    signal->data = server;
    uv_signal_start(signal, on_signal, number);
}

static void on_status_change(struct services *services) {
    systemd_notify_status(CONTAINER_OF(services, struct server, services));
}

static void start_reload(struct services *services) {
    reload_start(CONTAINER_OF(services, struct server, services));
}

/* Gives each layer its pointers to those below it. */
static void connect_layers(struct server *server) {
    struct services *services = &server->services;
    struct users *users = &services->users;
    services->on_status_change = on_status_change;
    services->start_reload = start_reload;
    STAILQ_INIT(&services->token_changes);
    services->tick.may_spin = spinning_pays();
    throttle_init(&services->tick.throttle);
    users_init(users, &services->loop);
    users_apply(users, &services->options->limits, &services->options->policy);
    services->connections =
        (struct connections){users, &services->tick, .metrics = &services->metrics};
    services->scheduler.context =
        (struct job_context){&services->devices, &services->catalog, .metrics = &services->metrics};
    services->scheduler.tick = &services->tick;
    services->idle = (struct idle){users, &services->devices, .jobs = &services->scheduler.jobs};
    uv_timer_init(&services->loop, &services->idle.timer);
    uv_unref((uv_handle_t *)&services->idle.timer);
    dispatch_init(services);
    server->listeners.context.services = services;
    server->listeners.context.ring_poller.tick = &services->tick;
}

static uniqd_status server_open(struct server *server, const struct options *options,
                                uniqd_error *err) {
    struct services *services = &server->services;
    struct accounting *accounting = &services->users.accounting;
    catch_signal(server, &server->terminate, SIGTERM);
    catch_signal(server, &server->interrupt, SIGINT);
    catch_signal(server, &server->hang_up, SIGHUP);
    uv_idle_init(&services->loop, &server->spinner);
    uv_prepare_init(&services->loop, &server->tick);
    connect_layers(server);
    TRY(activation_open(&server->listeners.context.activation, err));
    memfds_init();
    TRY(handles_init(&services->connections.handles, err));
    TRY(scheduler_open(&services->scheduler, &services->loop, err));
    TRY(devices_open(&services->devices, options, accounting, &services->scheduler.wake, err));
    /* A service must start without a GPU or an address; a person would rather see the error. */
    const bool is_service = systemd_is_listening();
    TRY(gpu_manager_open(&server->gpus, services, !is_service, err));
    accounting->totals[ACCOUNT_PINNED] = accounting->totals[ACCOUNT_HOST] = options->memory_bytes;
    accounting->totals[ACCOUNT_FILES] = (uint64_t)MIN(getdtablesize(), MAX_MAPPINGS);
    TRY(listeners_open(&server->listeners, is_service, err));
    catalog_open(&services->catalog, &services->users, options->state_dir);
    uv_prepare_start(&server->tick, on_tick);
    return UNIQD_OK;
}

static void close_handle(uv_handle_t *handle, void *unused) {
    if (!uv_is_closing(handle)) uv_close(handle, NULL);
}

static void server_close(struct server *server) {
    struct services *services = &server->services;
    struct shutdown *shutdown = &services->scheduler.shutdown;
    shutdown->has_begun = true;
    shutdown->status = UNIQD_E_UNAVAILABLE; /* a late signal has nothing to do */
    listeners_close(&server->listeners);
    uv_close((uv_handle_t *)&server->tick, NULL);
    uv_close((uv_handle_t *)&server->spinner, NULL);
    scheduler_close(&services->scheduler);
    gpu_manager_stop(&server->gpus);
    /* Connections end and workers free their buffers, for which the devices must still be open. */
    FOR_EACH_DEVICE (device, &services->devices) cache_clear(device);
    uv_run(&services->loop, UV_RUN_DEFAULT);
    catalog_close(&services->catalog);
    uv_run(&services->loop, UV_RUN_DEFAULT);
    /* Taking down a context that has had a fault can hang, in a call or as a thread exits. */
    if (shutdown->is_device_broken) {
        log_flush();
        log_error("exiting: only a new process can clear the GPU fault");
        _exit(EXIT_FAILURE);
    }
    devices_close(&services->devices);
    tokens_free(&services->tokens);
    tls_context_free(server->listeners.context.tls);
    uv_walk(&services->loop, close_handle, NULL);
    uv_run(&services->loop, UV_RUN_DEFAULT);
    uv_loop_close(&services->loop);
}

uniqd_status server_run(struct options *options, struct tokens tokens, struct tls_context *tls,
                        uniqd_error *err) {
    struct server server = {
        .services = {.started_us = now_us(), .options = options, .tokens = tokens},
        .listeners.context.tls = tls};
    const int failure = uv_loop_init(&server.services.loop);
    if (failure) return error_set(err, UNIQD_E_SYSTEM, "no event loop: %s", uv_strerror(failure));
    const uniqd_status status = server_open(&server, options, err);
    if (status == UNIQD_OK) {
        log_line("version " UNIQD_VERSION " is ready");
        systemd_open(&server);
        systemd_notify_ready(&server);
        uv_run(&server.services.loop, UV_RUN_DEFAULT);
    }
    server_close(&server);
    return status;
}
