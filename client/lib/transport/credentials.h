/* What a client needs for TCP: the token that says who it is, and whom it trusts. */
#pragma once

#include <uniqd.h>

#include "client/lib/transport/channel.h"

/* The value, else the variable's; NULL if that is unset or empty. */
const char *given_or_environment(const char *given, const char *variable);

/* For a channel with a tcp:// or tls+tcp:// address. Reads each file once, for all its links. */
uniqd_status credentials_load(struct channel *channel, const uniqd_options *options,
                              uniqd_error *err);
