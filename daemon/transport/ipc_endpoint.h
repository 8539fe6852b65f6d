/* The ipc:// endpoint: an nng reply socket, one frame to a message.
 *
 * nng's threads report pipes coming and going; they touch only what the mutex guards. The loop
 * starts a pipe's connection when it hears of it, or at its first message if that comes sooner.
 */
#pragma once

#include "daemon/transport/endpoint.h"

/* The address is a URL. */
endpoint_open ipc_endpoint_open;
