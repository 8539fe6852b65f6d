/* The places where the daemon listens. */
#pragma once

#include "proto/wire/frame.h"

/* For ipc://, tcp:// and tls+tcp://. */
enum {
    NNG_MAX_IN_FLIGHT = 32,
    /* A connection is closed without a word past this size; below it we can say what is wrong. */
    NNG_MAX_MESSAGE = 2 * NNG_MAX_FRAME,
    NNG_FLUSH_US = 100000, /* closing discards what is not yet written */
};

struct server;

struct endpoint {
    /* Ends every connection, and frees the endpoint on a later turn of the loop. */
    void (*close)(struct endpoint *endpoint);
};

/* On failure too, *out may be set, and must then be closed. */
uniqd_status local_endpoint_open(struct server *server, const char *path, struct endpoint **out,
                                 uniqd_error *err);
uniqd_status ipc_endpoint_open(struct server *server, const char *url, struct endpoint **out,
                               uniqd_error *err);
/* With tls+tcp://, the server's tls must be set. */
uniqd_status tcp_endpoint_open(struct server *server, const char *url, struct endpoint **out,
                               uniqd_error *err);
uniqd_status http_endpoint_open(struct server *server, const char *host_and_port,
                                struct endpoint **out, uniqd_error *err);
