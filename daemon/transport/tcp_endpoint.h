/* The tcp:// and tls+tcp:// endpoints: an nng stream listener, and a stream to each peer.
 *
 * nng's threads only say which peers are readable; the loop does the rest.
 */
#pragma once

#include "daemon/transport/endpoint.h"

/* The address is a URL. With tls+tcp://, the context's tls must be set. */
endpoint_open tcp_endpoint_open;
