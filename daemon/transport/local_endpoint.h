/* The unix:// endpoint: a SEQPACKET socket on the loop, one frame to a packet, and beside it the
 * mailbox of a client that has one. */
#pragma once

#include "daemon/transport/endpoint.h"

/* The address is a path. */
endpoint_open local_endpoint_open;
