/* The whole daemon. Only the files of this folder see it. */
#pragma once

#include "daemon/gpu_manager.h"
#include "daemon/transport/listeners.h"

struct reload {
    uv_work_t work;
    bool is_working, is_wanted_again, has_failed;

    /* The worker's. */
    struct options options;
    struct token_changes token_changes;
    struct tokens tokens;
    struct tls_context *tls;
    uniqd_status status, tokens_status;
    uniqd_error error, tokens_error;
};

struct systemd {
    uv_timer_t watchdog;
    uint64_t timeout_us; /* for a step on a GPU */
    bool has_found_hang;
    char status[768]; /* as last told */
};

struct server {
    struct services services;
    struct listeners listeners;
    struct gpu_manager gpus;
    struct reload reload;
    struct systemd systemd;
    uv_signal_t terminate, interrupt, hang_up;
    uv_prepare_t tick; /* runs just before the loop would sleep */
    uv_idle_t spinner; /* while it is active, the loop polls instead of sleeping */
};
