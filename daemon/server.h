/* The daemon's state, all of it owned by one libuv loop, from start-up to shutdown. */
#pragma once

#include "daemon/config/tokens.h"
#include "daemon/gpu_manager.h"
#include "daemon/named/catalog.h"
#include "daemon/peer/handle.h"
#include "daemon/quota/user.h"
#include "daemon/reload.h"
#include "daemon/sched/scheduler.h"
#include "daemon/systemd.h"
#include "daemon/transport/activation.h"
#include "daemon/transport/endpoint.h"
#include "daemon/transport/listeners.h"
#include "daemon/util/metrics.h"

struct server {
    uv_loop_t loop;
    uint64_t started_us;
    struct options *options; /* but the limits in force are the accounting's */
    uv_signal_t terminate, interrupt, hang_up;
    struct reload reload;
    struct systemd systemd;
    struct activation activation;
    struct listeners listeners;

    struct endpoint *endpoints[MAX_ADDED_ADDRESSES + MAX_INHERITED_SOCKETS + 2];
    unsigned endpoint_count;
    LIST_HEAD(, connection) connections;
    uint64_t connection_count;
    char local_socket[PATH_MAX + 32];
    struct tokens tokens;
    struct tls_context *tls; /* for new connections; NULL with no tls+tcp:// */
    struct metrics metrics;

    struct users users;
    struct catalog catalog;
    uv_timer_t idle_timer;
    struct handles handles;
    struct buffers buffers;
    struct devices devices;
    struct gpu_manager gpu_manager;
    struct scheduler scheduler;
};

/* Serves until a signal (UNIQD_OK) or a GPU fault, and leaves nothing behind. A reload changes the
 * options. It takes over the tokens and the TLS context. */
uniqd_status server_run(struct options *options, struct tokens tokens, struct tls_context *tls,
                        uniqd_error *err);
