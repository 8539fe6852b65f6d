/* Whether the daemon can start with its settings. */
#pragma once

#include "daemon/config/settings.h"
#include "daemon/config/tokens.h"
#include "proto/net/tls.h"

/* The first step of both a start and a check, so that they agree. It fails where starting again
 * would not help. On success the caller owns *tokens and *tls, which are empty with no TCP. */
uniqd_status check_start(const struct options *options, struct tokens *tokens,
                         struct tls_context **tls, uniqd_error *err);

/* --check-config. It also fails for what the daemon would start without, and changes no file. For
 * the system's daemon, root first becomes the service's user. */
uniqd_status check_config(const struct options *options, uniqd_error *err);
