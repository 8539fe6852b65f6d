/* Connecting a channel: its address and credentials, dialling, and the handshake. */
#pragma once

#include <uniqd.h>

#include "client/lib/transport/wait.h"

/* The option, else the environment variable; NULL if that is unset or empty. */
const char *option_or_env(const char *option, const char *variable);

/* Takes a new channel's address and credentials from the options or the environment. A daemon whose
 * address is given must answer. */
uniqd_status channel_open(struct channel *channel, const uniqd_options *options, uniqd_error *err);

/* Whether it has an address, after another search if it had none. It needs no lock. */
bool channel_finds_daemon(struct channel *channel);

/* Returns once a handshake is done, on a new link unless there is a sound one. */
uniqd_status channel_connect(struct channel *channel, struct deadline deadline, uniqd_error *err);

/* For work that has a fallback: whether the daemon is connected and responsive. It dials seldom,
 * and waits only briefly. */
bool channel_is_usable(struct channel *channel);
