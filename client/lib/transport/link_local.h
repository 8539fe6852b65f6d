/* The link for unix://: a SEQPACKET socket, and a ring in shared memory for each direction. */
#pragma once

#include "client/lib/transport/link.h"

/* Never blocks: UNIQD_E_AGAIN means that the listen backlog is full. */
uniqd_status link_open_local(const char *path, struct link **out, uniqd_error *err);

/* Whether another program, such as systemd, listens on the daemon's behalf. */
bool link_is_socket_activated(const struct link *link);

/* Maps the rings, and returns their memfd to send with the hello and then close; or -1. */
int link_create_mailbox(struct link *link);
