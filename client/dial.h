/* Connecting an nng stream, within ANSWER_TIMEOUT_S. */
#pragma once

#include <nng/nng.h>

#include "client/link.h"

/* Even if it fails, the caller frees whichever of *dialer and *stream it has set. */
uniqd_status dial(const char *address, nng_stream_dialer **dialer, nng_stream **stream,
                  uniqd_error *err);
