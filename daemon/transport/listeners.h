/* An endpoint for each address: the runtime folder's, systemd's, listen and metrics_listen. */
#pragma once

#include "daemon/transport/endpoint.h"
#include "proto/net/tls.h"

enum { MAX_ADDED_ADDRESSES = MAX_EXTRA_ENDPOINTS + 1 };

struct listeners {
    struct endpoint_context context;
    struct endpoint *endpoints[MAX_ADDED_ADDRESSES + MAX_INHERITED_SOCKETS + 2];
    unsigned count;
    uint32_t missing; /* a bit for each address */
    uint32_t usable;  /* those of them that the worker has found free */
    uv_timer_t retry;
    uv_work_t trial;
};

/* Whether each is well formed. */
uniqd_status listeners_check(const struct options *options, uniqd_error *err);
/* Whether each TCP address could be bound, were it not in use. It can block. */
uniqd_status listeners_try(const struct options *options, uniqd_error *err);

bool listeners_need_tokens(const struct options *options);
/* Reads the certificate and key if an address needs those; else *out is NULL. It can block. */
uniqd_status listeners_load_tls(const struct options *options, struct tls_context **out,
                                uniqd_error *err);

/* With may_retry, an address of the settings that cannot be used yet is tried again later. */
uniqd_status listeners_open(struct listeners *listeners, bool may_retry, uniqd_error *err);
void listeners_close(struct listeners *listeners);
