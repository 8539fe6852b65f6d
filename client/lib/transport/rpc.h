/* Blocking requests other than jobs, and the handles that they return. */
#pragma once

#include "client/lib/transport/connect.h"

/* Retries on a new link what was never sent, which an attempt reports as UNIQD_E_AGAIN:
 *
 *     struct attempts attempts = {0};
 *     while (rpc_next_attempt(&attempts, channel, deadline, err)) attempts.status = ...;
 */
struct attempts {
    unsigned count;
    uniqd_status status; /* after the loop, the outcome */
};

/* Returns true, with the channel connected, if there is to be another attempt. */
bool rpc_next_attempt(struct attempts *attempts, struct channel *channel, struct deadline deadline,
                      uniqd_error *err);

/* One round trip on the present link: UNIQD_E_AGAIN if that closes before the request is sent. out
 * may be NULL; free *out with reply_free(). */
uniqd_status rpc_attempt(struct channel *channel, struct outgoing outgoing,
                         struct deadline deadline, Uniqd__Reply **out, uniqd_error *err);
/* The same, connecting and retrying as needed. */
uniqd_status rpc_call(struct channel *channel, struct outgoing outgoing, struct deadline deadline,
                      Uniqd__Reply **out, uniqd_error *err);

/* A hello on the present link, unless one was answered in the last few milliseconds. */
uniqd_status rpc_confirm_alive(struct channel *channel, struct deadline deadline, uniqd_error *err);

/* As channel_send(), for a job. Children that do not fit its message go ahead of it. */
uniqd_status rpc_send_job(struct channel *channel, struct channel_request *request,
                          struct outgoing *outgoing, uniqd_error *err);

/* A handle of the daemon's, which is valid only on the link that it came by. */
struct remote_handle {
    uint64_t id; /* 0 for none */
    uint64_t generation;
};

static inline bool remote_is_live(const struct channel *channel, struct remote_handle remote) {
    return remote.id && remote.generation == channel->generation;
}

/* These three fail as rpc_attempt() does, and pair with remote_release(). The first sends any
 * request whose reply is a handle. spare is the GPU memory that must remain free. */
uniqd_status remote_open(struct channel *channel, struct outgoing outgoing,
                         struct deadline deadline, struct remote_handle *out, uniqd_error *err);
uniqd_status remote_alloc(struct channel *channel, uint64_t bytes, uniqd_place on, uint64_t spare,
                          struct deadline deadline, struct remote_handle *out, uniqd_error *err);
/* Pins the present version of a named array, and makes the view refer to it by handle. Any other
 * view stays as it is, and gets no handle. */
uniqd_status remote_open_named(struct channel *channel, uniqd_array *array,
                               struct deadline deadline, struct remote_handle *out,
                               uniqd_error *err);

/* Does nothing unless it is live, and does not wait for an unresponsive daemon. */
void remote_release(struct channel *channel, struct remote_handle remote, struct deadline deadline);
