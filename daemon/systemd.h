/* What the daemon tells systemd: its state, and that it is alive. Without systemd, nothing. */
#pragma once

#include <stdbool.h>
#include <uv.h>

struct server;

struct systemd {
    uv_timer_t watchdog;
    uint64_t timeout_us; /* for a step on a GPU */
    bool is_starving;
    char status[768]; /* as last told */
};

bool systemd_is_listening(void);

/* Starts to feed the watchdog, if there is one. */
void systemd_open(struct server *server);

void systemd_notify_status(struct server *server);
void systemd_notify_ready(struct server *server);
void systemd_notify_reloading(void);
void systemd_notify_stopping(const struct server *server);
