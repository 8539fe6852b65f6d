/* What a uniqd_client is made of. */
#pragma once

#include <uniqd.h>

#include "client/lib/api/jobs.h"
#include "client/lib/memory/region.h"
#include "kernels/cost.h"

struct uniqd_client {
    struct channel channel;
    struct regions regions;
    struct submissions submissions;
    struct reuse_history history;
    /* These never change after uniqd_connect(). */
    uniqd_place on;
    uint64_t timeout_us;
    LIST_ENTRY(uniqd_client) entry;
};

/* For what is not a job: the client's timeout ends nothing, but does expose a stopped daemon. */
static inline struct patience client_patience(const uniqd_client *client) {
    return (struct patience){.deadline = deadline_after(client->timeout_us)};
}

/* The rest needs no lock. */

/* Whether it has no daemon's address. One that searches looks again. */
static inline bool client_is_embedded(uniqd_client *client) {
    return !client->channel.address && !channel_finds_daemon(&client->channel);
}

/* The error for an embedded client that is asked for what only a daemon has. */
uniqd_status client_lacks_daemon(const uniqd_client *client, const char *wanted, uniqd_error *err);

/* The same, but only if it is embedded. */
uniqd_status client_needs_daemon(uniqd_client *client, const char *wanted, uniqd_error *err);

/* Refuses a place that is unknown, or that this client cannot reach. */
uniqd_status client_check_place(uniqd_client *client, uniqd_place on, uniqd_error *err);

/* The error for a handle that is neither this client's own nor for its daemon to judge. */
uniqd_status client_unknown_handle(const uniqd_client *client, uint64_t handle, uniqd_error *err);

/* Copies a struct that begins with its size, from a caller built with an older or newer header. */
uniqd_status read_sized(void *to, size_t size, const void *from, const char *what,
                        uniqd_error *err);

/* Returns from a public call if the argument is NULL. */
#define REQUIRE(pointer)                                                                           \
    TRY((pointer) ? UNIQD_OK                                                                       \
                  : error_set(err, UNIQD_E_INVALID, "%s: " #pointer " is NULL", __func__))

/* Replaces an allocated text, or NULL, with a copy of another. */
uniqd_status set_text(char **field, const char *text, uniqd_error *err);
