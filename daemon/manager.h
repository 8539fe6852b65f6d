/* What the daemon tells systemd: its state, and that it is alive. Without systemd, nothing. */
#pragma once

#include <stdbool.h>
#include <uv.h>

struct server;

struct manager {
    uv_timer_t watchdog;
    uint64_t patience_us; /* for a step on a GPU */
    bool is_starving;
    char status[768]; /* as last told */
};

bool manager_is_listening(void);

/* Starts to feed the watchdog, if there is one. */
void manager_open(struct server *server);

void manager_tell_status(struct server *server);
void manager_tell_ready(struct server *server);
void manager_tell_reloading(void);
void manager_tell_stopping(const struct server *server);
