/* What the daemon tells systemd: its state, and that it is alive. Without systemd, nothing. */
#pragma once

#include "daemon/server.h"

bool systemd_is_listening(void);

/* Starts to ping the watchdog, if there is one. */
void systemd_open(struct server *server);

void systemd_notify_status(struct server *server);
void systemd_notify_ready(struct server *server);
void systemd_notify_reloading(void);
void systemd_notify_stopping(const struct server *server);
