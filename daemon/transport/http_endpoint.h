/* The endpoint that Prometheus scrapes: one HTTP request on each connection, for the page /metrics.
 *
 * libmicrohttpd speaks HTTP, on the loop's thread. Its own limits would let slow peers keep every
 * slot, so all connections count as pre-auth. libuv accepts them, as it copes without descriptors.
 */
#pragma once

#include "daemon/transport/endpoint.h"

/* The address is HOST:PORT. */
endpoint_open http_endpoint_open;
