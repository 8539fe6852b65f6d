/* Connecting an nng stream, within ANSWER_TIMEOUT_S. */
#pragma once

#include <nng/nng.h>

#include "client/lib/transport/link.h"
#include "proto/net/tls.h"

/* Even if it fails, the caller frees *dialer if that is set. On success it owns *stream and *tls,
 * which is NULL unless the address is tls+tcp://. */
uniqd_status dial(const char *address, struct tls_context *trust, uint64_t deadline,
                  nng_stream_dialer **dialer, nng_stream **stream, struct tls **tls,
                  uniqd_error *err);
