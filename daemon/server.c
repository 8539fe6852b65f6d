#include "daemon/server.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "daemon/memory/cache.h"
#include "daemon/sched/idle.h"
#include "daemon/sched/shutdown.h"
#include "daemon/util/log.h"
#include "daemon/util/paths.h"
#include "proto/net/tls.h"
#include "proto/util/error.h"
#include "proto/wire/packet.h"

/* Each open file is mapped too, and Linux's default allows a process no more mappings. */
enum { MAX_MAPPINGS = 65530 };

static void on_signal(uv_signal_t *signal, int number) {
    struct server *server = signal->data;
    if (number == SIGHUP) {
        reload_start(server);
        return;
    }
    systemd_notify_stopping(server);
    const unsigned drain_seconds = server->options->drain_seconds;
    if (number == SIGINT || server->scheduler.stopping || !drain_seconds)
        shutdown_now(&server->scheduler, UNIQD_E_UNAVAILABLE, strsignal(number));
    else shutdown_drain(&server->scheduler, drain_seconds, strsignal(number));
}

/* It keeps no loop running, but is caught to the end, so that none cuts the clean-up short. */
static void catch_signal(struct server *server, uv_signal_t *signal, int number) {
    uv_signal_init(&server->loop, signal);
    uv_unref((uv_handle_t *)signal);
    signal->data = server;
    uv_signal_start(signal, on_signal, number);
}

static uniqd_status open_endpoints(struct server *server, const struct options *options,
                                   uniqd_error *err) {
    /* The folder decides who may connect, and only a daemon that root starts is everyone's. */
    TRY(make_dirs(options->runtime_dir, getuid() == 0 ? 0755 : 0700, err));
    char dir[PATH_MAX], url[PATH_MAX + 64];
    if (!realpath(options->runtime_dir, dir))
        return error_from_errno(err, UNIQD_E_SYSTEM, "cannot use %s", options->runtime_dir);
    snprintf(url, sizeof url, "ipc://%s/" IPC_SOCKET_NAME, dir);
    TRY(listener_open(server, url, err));
    TRY(listeners_open(server, err));
    /* Last, so that whoever finds this socket finds them all. */
    snprintf(server->local_socket, sizeof server->local_socket, "%s/" LOCAL_SOCKET_NAME, dir);
    snprintf(url, sizeof url, "unix://%s", server->local_socket);
    return listener_open(server, url, err);
}

static uniqd_status open_other_inherited(struct server *server, uniqd_error *err) {
    while (server->activation.count) {
        const struct sockaddr_un address = server->activation.sockets[0].address;
        char url[sizeof "unix://" + sizeof address.sun_path];
        snprintf(url, sizeof url, "unix://%s", address.sun_path);
        TRY(listener_open(server, url, err));
    }
    return UNIQD_OK;
}

static uniqd_status server_open(struct server *server, const struct options *options,
                                uniqd_error *err) {
    catch_signal(server, &server->terminate, SIGTERM);
    catch_signal(server, &server->interrupt, SIGINT);
    catch_signal(server, &server->hang_up, SIGHUP);
    TRY(activation_open(&server->activation, err));
    users_init(&server->users, &server->loop);
    users_apply(&server->users, &options->limits, &options->policy);
    struct accounting *accounting = &server->users.accounting;
    idle_init(server);
    memfds_init();
    TRY(handles_init(&server->handles, err));
    TRY(scheduler_open(&server->scheduler, &server->loop, &server->devices, err));
    TRY(devices_open(&server->devices, options, accounting, &server->scheduler.wake, err));
    /* A service must come up without its GPU; a person would rather hear of a mistake. */
    TRY(gpu_manager_open(server, !systemd_is_listening(), err));
    server->buffers.loop = &server->loop;
    accounting->totals[ACCOUNT_PINNED] = accounting->totals[ACCOUNT_HOST] = options->memory_bytes;
    accounting->totals[ACCOUNT_FILES] = (uint64_t)MIN(getdtablesize(), MAX_MAPPINGS);
    TRY(open_endpoints(server, options, err));
    TRY(open_other_inherited(server, err));
    catalog_open(&server->catalog, &server->users, options->state_dir);
    return UNIQD_OK;
}

static void close_handle(uv_handle_t *handle, void *unused) {
    if (!uv_is_closing(handle)) uv_close(handle, NULL);
}

static void server_close(struct server *server) {
    server->scheduler.stopping = true;
    server->scheduler.stop_status = UNIQD_E_UNAVAILABLE; /* a late signal has nothing to do */
    for (unsigned i = server->endpoint_count; i-- > 0;)
        server->endpoints[i]->close(server->endpoints[i]);
    scheduler_close(&server->scheduler);
    gpu_manager_stop(&server->gpu_manager);
    /* Connections end and workers free their buffers, for which the devices must still be open. */
    for (unsigned i = 0; i < server->devices.count; i++) cache_clear(&server->devices.all[i]);
    uv_run(&server->loop, UV_RUN_DEFAULT);
    catalog_close(&server->catalog);
    uv_run(&server->loop, UV_RUN_DEFAULT);
    /* Taking down a context that has had a fault can hang, in a call or as a thread exits. */
    if (server->scheduler.device_broken) {
        log_flush();
        log_error("exiting: only a new process can clear the GPU fault");
        _exit(EXIT_FAILURE);
    }
    devices_close(&server->devices);
    tokens_free(&server->tokens);
    tls_context_free(server->tls);
    uv_walk(&server->loop, close_handle, NULL);
    uv_run(&server->loop, UV_RUN_DEFAULT);
    uv_loop_close(&server->loop);
}

uniqd_status server_run(struct options *options, struct tokens tokens, struct tls_context *tls,
                        uniqd_error *err) {
    struct server server = {
        .started_us = now_us(), .options = options, .tokens = tokens, .tls = tls};
    const int failure = uv_loop_init(&server.loop);
    if (failure) return error_set(err, UNIQD_E_SYSTEM, "no event loop: %s", uv_strerror(failure));
    uniqd_status status = server_open(&server, options, err);
    if (status == UNIQD_OK) {
        log_line("version " UNIQD_VERSION " is ready");
        systemd_open(&server);
        systemd_notify_ready(&server);
        uv_run(&server.loop, UV_RUN_DEFAULT);
    }
    server_close(&server);
    return status;
}
