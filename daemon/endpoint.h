/* The places where the daemon listens. */
#pragma once

#include <uniqd/types.h>

struct server;

struct endpoint {
    /* Ends every connection, and frees the endpoint on a later turn of the loop. */
    void (*close)(struct endpoint *endpoint);
};

/* On failure too, *out may be set, and must then be closed. */
uniqd_status local_endpoint_open(struct server *server, const char *path, struct endpoint **out,
                                 uniqd_error *err);
uniqd_status nng_endpoint_open(struct server *server, const char *url, struct endpoint **out,
                               uniqd_error *err);
