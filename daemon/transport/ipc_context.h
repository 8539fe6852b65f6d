/* The requests of an nng reply socket, each in a context of its own from arrival to reply.
 *
 * A raw socket would queue replies out of sight, and drop some. A context holds its reply until the
 * pipe has written the one before, so the daemon knows what a peer has left unread.
 */
#pragma once

#include <nng/nng.h>
#include <pthread.h>

#include "daemon/peer/connection.h"

struct ipc_context {
    struct request request;
    nng_msg *message;
    nng_pipe pipe;
    struct charge reply; /* released with the context */

    struct ipc_contexts *all;
    nng_ctx handle;
    nng_aio *aio;
    bool is_sending;
    atomic_bool has_arrived; /* on_done() releases the message, ipc_contexts_take() acquires it */
    TAILQ_ENTRY(ipc_context) link; /* in receiving or sending */
    SLIST_ENTRY(ipc_context) of_sent;
};

struct ipc_contexts {
    nng_socket socket;
    uv_async_t *wake;
    TAILQ_HEAD(, ipc_context) receiving, sending; /* nng fills the first in order */

    pthread_mutex_t mutex; /* guards sent, to which nng's threads add */
    SLIST_HEAD(, ipc_context) sent;
};

/* wake is signalled whenever there is a request to take or a charged or failed reply to reap. */
void ipc_contexts_init(struct ipc_contexts *all, uv_async_t *wake);
/* These two give nng's error number. */
int ipc_contexts_start(struct ipc_contexts *all, nng_socket socket);
int ipc_context_send(struct ipc_context *context, const struct iovec *parts, size_t part_count);
/* Once the socket is closed. Requests that were taken outlive this. */
void ipc_contexts_close(struct ipc_contexts *all);

/* The next request, or NULL. With no memory to go on, it closes that request's pipe instead. */
struct ipc_context *ipc_contexts_take(struct ipc_contexts *all);
/* Ends a request that was taken. One that was replied to lasts until it is reaped. */
void ipc_context_end(struct ipc_context *context);
/* Frees one whose reply has gone to its pipe, and gives that pipe. False if there is none. */
bool ipc_contexts_reap(struct ipc_contexts *all, nng_pipe *pipe);
