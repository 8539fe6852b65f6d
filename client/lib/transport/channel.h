/* A channel multiplexes the requests of many threads over successive links to one address. This
 * module is its state machine, and never blocks; wait.h and connect.h have the calls that do.
 *
 * Its lock guards the whole client. Every function in the library that takes a channel or a client
 * is called with it held, unless it is public or says otherwise. Those that block release it.
 */
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "client/lib/transport/event_fd.h"
#include "client/lib/transport/link.h"
#include "client/lib/transport/search.h"

/* A request that was sent completes exactly once: with its reply, as lost, or abandoned. */
struct channel_request {
    struct deadline deadline;
    /* May be NULL, and must not block. reply is NULL unless the status has a result. Unless the
     * request is a job, the callback can keep reply->message by leaving NULL in its place. */
    void (*on_complete)(struct channel_request *request, struct frame *reply);

    uint64_t id;
    Uniqd__Request__KindCase kind;
    uint64_t overdue_at; /* when to probe the daemon; 0 if nobody waits for the reply */
    bool in_flight;
    bool was_abandoned; /* it has completed here, but the daemon may yet act on it */
    uniqd_status status;
    uniqd_error error;
    TAILQ_ENTRY(channel_request) entry;
};

TAILQ_HEAD(channel_requests, channel_request);

struct channel {
    pthread_mutex_t lock;
    pthread_mutex_t turnstile; /* held by the thread that is next in line for the lock */
    char *given_address, *token;
    /* The given address, one of the search's, or NULL for no daemon. The search may change it until
     * the first handshake. It is read without the lock: the texts never change once it is set. */
    const char *_Atomic address;
    struct search search;
    struct tls_context *tls;       /* on tls+tcp:// */
    enum link_transport transport; /* TRANSPORT_NONE if it is never to have a daemon */

    struct link *link;       /* NULL between connections */
    struct link *side_link;  /* on ipc://, the local socket that takes descriptors */
    Uniqd__Reply *handshake; /* the reply to the latest successful hello */
    uint64_t generation;     /* how many links have closed, and with them their handles */
    struct channel_request hello;
    uint64_t dialled_at;         /* the latest attempt that has led to no handshake; or 0 */
    uniqd_status connect_status; /* why there is no link */
    uniqd_error why_unconnected;
    uniqd_error why_broken;
    bool is_connected;    /* the handshake is done, so the link takes other requests */
    bool is_broken;       /* the link is to be closed once its replies are read */
    bool is_unresponsive; /* a probe is so late that optional requests do without the daemon */

    struct channel_requests requests; /* in flight, or waiting for the send window */
    struct channel_requests backlog;  /* detached requests that could not be sent yet */
    unsigned in_flight;
    uint64_t last_id;

    TAILQ_HEAD(, channel_waiter) waiters;
    struct channel_waiter *reader; /* the one that is in link_receive() */
    int wake_fd;                   /* interrupts the reader; open while the link is */
    struct spin_state spin;
    struct event_fd events;

    uint64_t check_at;     /* when to look for overdue requests */
    uint64_t probed_at;    /* when probing began; 0 once any reply comes */
    uint64_t confirmed_at; /* when rpc_confirm_alive() last made a round trip */
    struct channel_request probe;
};

/* These two are called without the lock. */
void channel_init(struct channel *channel);
void channel_destroy(struct channel *channel);

/* Drops the link and all the requests and waiters, whose threads the child does not have. */
void channel_after_fork(struct channel *channel);

/* A mutex is not fair: a thread that keeps redialling would retake it before any waiter woke. */
static inline void channel_lock(struct channel *channel) {
    pthread_mutex_lock(&channel->turnstile);
    pthread_mutex_lock(&channel->lock);
    pthread_mutex_unlock(&channel->turnstile);
}

static inline void channel_unlock(struct channel *channel) { pthread_mutex_unlock(&channel->lock); }

/* The value of an expression that is evaluated with the lock taken, or with it released. */
#define WITH_LOCK(channel, value) BETWEEN_(channel_lock(channel), value, channel_unlock(channel))
#define WITHOUT_LOCK(channel, value) BETWEEN_(channel_unlock(channel), value, channel_lock(channel))
#define BETWEEN_(before, value, after)                                                             \
    ({                                                                                             \
        before;                                                                                    \
        const __auto_type value_ = (value);                                                        \
        after;                                                                                     \
        value_;                                                                                    \
    })

static inline const char *channel_address(const struct channel *channel) {
    const char *address = channel->address;
    return address ? address : EMBEDDED_ADDRESS;
}

static inline bool channel_searches(const struct channel *channel) {
    return channel->transport && !channel->given_address;
}

static inline bool channel_shares_memory(const struct channel *channel) {
    return channel->transport == TRANSPORT_LOCAL || channel->transport == TRANSPORT_IPC;
}

/* An error about the daemon, with its address and what to do. */
void channel_error(const struct channel *channel, const char *prefix, const char *why,
                   uniqd_error *err);
uniqd_status channel_unresponsive_error(const struct channel *channel, uniqd_error *err);
/* Keeps the cause for the threads that wait for a handshake. */
void channel_note_failure(struct channel *channel, uniqd_status status, const uniqd_error *why);

/* The send window: how many requests may be in flight when one of this kind is sent. */
unsigned channel_window(const struct channel *channel, Uniqd__Request__KindCase kind);
/* Lists a request and watches its deadline; channel_transmit() then sends it. */
void channel_enlist(struct channel *channel, struct channel_request *request);
uniqd_status channel_transmit(struct channel *channel, struct channel_request *request,
                              struct outgoing *outgoing, uniqd_error *err);
/* Lists and sends it, or returns UNIQD_E_AGAIN. Its deadline is not watched. */
uniqd_status channel_try_send(struct channel *channel, struct channel_request *request,
                              struct outgoing *outgoing, uniqd_error *err);

/* Completes a request in flight with that status and request->error, and keeps the link. A job is
 * cancelled, and a late reply is dropped, after the release of any handle in it. */
void channel_abandon(struct channel *channel, struct channel_request *request, uniqd_status status);
/* Releases a handle of the present link, without waiting for the reply. */
void channel_release_detached(struct channel *channel, uint64_t handle);

/* Acts on the outcome of link_receive(), which began with is_broken as given. No link is dropped
 * elsewhere while requests are in flight, so none is freed under its reader. */
void channel_handle_read(struct channel *channel, uniqd_status status, struct frame *frame,
                         bool was_broken, uniqd_error *why);
void channel_interrupt_reader(struct channel *channel);

/* Has the reader drop the link. */
void channel_mark_broken(struct channel *channel, const uniqd_error *why);
/* Closes a link that no thread is reading. Only the detached requests go with it. */
void channel_close_link(struct channel *channel);
