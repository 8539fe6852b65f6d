/* The places where the daemon listens. */
#pragma once

#include "daemon/rpc/services.h"
#include "daemon/transport/local_socket.h"
#include "daemon/transport/ring_poller.h"
#include "proto/wire/frame.h"

/* For ipc://, tcp:// and tls+tcp://. */
enum {
    NNG_MAX_IN_FLIGHT = 32,
    /* A connection is closed without a word past this size; below it we can say what is wrong. */
    NNG_MAX_MESSAGE = 2 * NNG_MAX_FRAME,
    NNG_FLUSH_US = 1000000, /* closing discards what is not yet written */
};

/* What all endpoints share. */
struct endpoint_context {
    struct services *services;
    struct activation activation;
    struct ring_poller ring_poller;
    struct tls_context *tls; /* for new connections; NULL with no tls+tcp:// */
};

struct endpoint {
    /* Ends every connection, and frees the endpoint in a later tick. */
    void (*close)(struct endpoint *endpoint);
};

/* On failure too, *out may be set, and must then be closed. */
typedef uniqd_status endpoint_open(struct endpoint_context *shared, const char *address,
                                   struct endpoint **out, uniqd_error *err);
