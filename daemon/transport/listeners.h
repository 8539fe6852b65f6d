/* The addresses that the settings add, listen and metrics_listen.
 *
 * Under systemd, one that cannot be used yet does not take the service down, and is tried again.
 */
#pragma once

#include <uv.h>

#include "daemon/config/options.h"

struct server;

enum { MAX_ADDED_ADDRESSES = MAX_EXTRA_ENDPOINTS + 1 };

struct listeners {
    uint32_t missing; /* a bit for each address */
    uint32_t usable;  /* those of them that the worker has found free */
    uv_timer_t retry;
    uv_work_t trial;
};

/* Whether each is well formed. */
uniqd_status listeners_check(const struct options *options, uniqd_error *err);
/* Whether each TCP address could be bound, were it not in use. It can block. */
uniqd_status listeners_try(const struct options *options, uniqd_error *err);

/* Adds one of the server's endpoints. */
uniqd_status listener_open(struct server *server, const char *url, uniqd_error *err);
uniqd_status listeners_open(struct server *server, uniqd_error *err);
