/* A client's state, and the checks on what it can do without a daemon. They need no lock. */
#pragma once

#include "client/lib/memory/ipc_export.h"
#include "client/lib/memory/region.h"
#include "kernels/cost.h"

TAILQ_HEAD(submission_list, submission);

/* The jobs that were submitted and are not yet collected; see api/submissions.c. */
struct submissions {
    struct submission_list open; /* in flight, or with outputs to fetch or staging to release */
    struct submission_list done; /* they have released the program's arrays */
    unsigned answered;           /* open ones that wait only for a thread to finish them */
    uint64_t staged_bytes;       /* of all the open ones */
    uint64_t last_ticket;
};

struct uniqd_client {
    struct channel channel;
    struct regions regions;
    struct ipc_exports exports;
    struct submissions submissions;
    struct reuse_history history;
    void *zips; /* a tsearch() tree of the descriptions of those that it allocated, by address */
    /* These two never change after uniqd_connect(). */
    uniqd_place on;
    uint64_t timeout_us;
    LIST_ENTRY(uniqd_client) entry;
};

/* For requests other than jobs: the client's timeout fails none, but does expose a hung daemon. */
static inline struct deadline client_deadline(const uniqd_client *client) {
    return (struct deadline){.at = deadline_after(client->timeout_us)};
}

/* Whether it has no daemon's address. One that searches looks again. */
static inline bool client_is_embedded(uniqd_client *client) {
    return !client->channel.address && !channel_finds_daemon(&client->channel);
}

/* Refuses an embedded client what only a daemon has. */
uniqd_status client_needs_daemon(uniqd_client *client, const char *wanted, uniqd_error *err);

/* Refuses a place that is unknown, or that this client cannot use. */
uniqd_status client_check_place(uniqd_client *client, uniqd_place on, uniqd_error *err);

/* The error for a handle that is neither this client's own nor for a daemon to check. */
uniqd_status client_unknown_handle(const uniqd_client *client, uint64_t handle, uniqd_error *err);
