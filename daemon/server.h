/* The daemon's state, all of it owned by one libuv loop, from start-up to shutdown. */
#pragma once

#include "daemon/catalog.h"
#include "daemon/endpoint.h"
#include "daemon/handle.h"
#include "daemon/scheduler.h"
#include "daemon/tokens.h"
#include "daemon/user.h"

struct server {
    uv_loop_t loop;
    uint64_t started_us;
    uv_signal_t terminate, interrupt;

    struct endpoint *endpoints[MAX_EXTRA_ENDPOINTS + 2];
    unsigned endpoint_count;
    uint64_t connection_count;
    char local_socket[PATH_MAX + 32];
    struct tokens tokens;

    struct users users;
    struct catalog catalog;
    uv_timer_t idle_timer;
    struct handles handles;
    struct buffers buffers;
    struct devices devices;
    struct scheduler scheduler;
};

/* Serves until a signal (UNIQD_OK) or a GPU fault, and leaves nothing behind. */
uniqd_status server_run(const struct options *options, uniqd_error *err);
