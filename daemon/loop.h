/* The event loop: start-up, each tick, signals and the final clean-up. */
#pragma once

#include "daemon/server.h"

/* Serves until a signal (UNIQD_OK) or a GPU fault, and leaves nothing behind. A reload changes the
 * options. It takes over the tokens and the TLS context. */
uniqd_status server_run(struct options *options, struct tokens tokens, struct tls_context *tls,
                        uniqd_error *err);
