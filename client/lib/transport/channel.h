/* A channel: the requests of many threads, over one link after another to the same address.
 *
 * Its lock guards the whole client. Every function in the library that takes a channel or a client
 * is called with it held, unless it is public or says otherwise; those that wait let go meanwhile.
 * The channel has no thread of its own: one of the waiting threads reads replies for all.
 */
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "client/lib/transport/deadline.h"
#include "client/lib/transport/event_fd.h"
#include "client/lib/transport/listen.h"
#include "client/lib/transport/search.h"

/* A request that was sent ends exactly once: with its reply, as lost, or abandoned. */
struct request {
    struct patience patience;
    /* May be NULL, and must not wait. Unless the request is a job, it can keep reply->message by
     * leaving NULL in its place. reply is NULL unless the status has a result. */
    void (*on_end)(struct request *request, struct frame *reply);

    uint64_t id;
    Uniqd__Request__KindCase kind;
    uint64_t doubt_at; /* when it is overdue; 0 if nobody waits for it */
    bool in_flight;
    bool was_abandoned; /* it has ended here, but the daemon may yet act on it */
    uniqd_status status;
    uniqd_error error;
    TAILQ_ENTRY(request) entry;
};

TAILQ_HEAD(request_list, request);

struct channel {
    pthread_mutex_t lock;
    pthread_mutex_t turnstile; /* held by the thread that is next in line for the lock */
    char *given_address, *token;
    /* Readable without the lock. It is the given one, or one of the search's, or NULL for no
     * daemon. The search may change it until a daemon has answered. */
    const char *_Atomic address;
    struct search search;
    struct tls_context *tls;  /* on tls+tcp:// */
    enum transport transport; /* TRANSPORT_NONE if it is never to have a daemon */

    struct link *link;      /* NULL between connections */
    struct link *side_link; /* on ipc://, the local socket that takes descriptors */
    Uniqd__Reply *greeting; /* the latest link's hello */
    uint64_t generation;    /* how many links have ended, and with them their handles */
    struct request hello;
    uint64_t dialled_at;         /* the latest attempt that has led to no greeting; or 0 */
    uniqd_status connect_status; /* why there is no link */
    uniqd_error why_unconnected;
    uniqd_error why_broken;
    bool is_greeted; /* the link's hello was answered, so it takes other requests */
    bool is_broken;  /* the link is to be dropped once its replies are read */
    bool is_silent;  /* no sign of life for so long that optional requests do without the daemon */

    struct request_list requests; /* in flight, or waiting for room */
    struct request_list unsent;   /* see unawaited.h */
    unsigned in_flight;
    uint64_t last_id;

    TAILQ_HEAD(, waiter) waiters;
    struct waiter *reader;
    int wake_fd; /* interrupts the reader; open while the link is */
    struct spin_record spin;
    struct beacon beacon;

    uint64_t check_at;     /* when to look for overdue requests */
    uint64_t asked_at;     /* when the daemon was asked for a sign of life; 0 once it gives one */
    uint64_t confirmed_at; /* when ask_for_sign_of_life() last got one */
    struct request probe;
};

/* These two are called without the lock. */
void channel_init(struct channel *channel);
void channel_destroy(struct channel *channel);

/* Drops the link and all the requests and waiters, whose threads the child does not have. */
void channel_after_fork(struct channel *channel);

/* A mutex is not fair: a thread that keeps redialling would take it back before any waiter woke. */
static inline void channel_lock(struct channel *channel) {
    pthread_mutex_lock(&channel->turnstile);
    pthread_mutex_lock(&channel->lock);
    pthread_mutex_unlock(&channel->turnstile);
}

static inline void channel_unlock(struct channel *channel) { pthread_mutex_unlock(&channel->lock); }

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

/* Whether it has an address, after another search if it had none. It needs no lock. */
bool channel_finds_daemon(struct channel *channel);

/* Opens a link and sends its hello, without waiting for the daemon. */
uniqd_status channel_dial(struct channel *channel, uint64_t deadline);

/* Returns once the daemon has answered a hello, on a new link unless there is a sound one. */
uniqd_status channel_connect(struct channel *channel, struct patience patience, uniqd_error *err);

/* For work that can do without the daemon: whether that is connected and not silent. It dials
 * seldom, and waits only for a moment. */
bool channel_is_usable(struct channel *channel);

/* Has the link dropped. The second returns once it is. */
void channel_mark_broken(struct channel *channel, const uniqd_error *why);
void channel_break(struct channel *channel, const uniqd_error *why);

/* Sends at once, or gives UNIQD_E_AGAIN. Nobody watches over the request's deadline. */
uniqd_status channel_try_send(struct channel *channel, struct request *request,
                              struct outgoing *outgoing, uniqd_error *err);
/* For a request in flight whose status is set. reply may be NULL. */
void channel_end_request(struct channel *channel, struct request *request, struct frame *reply);

/* Waits for room, and sends. UNIQD_E_AGAIN means that the link ended first, with nothing sent. On
 * success the request is in flight, and stays so at least until the lock is next let go. */
uniqd_status channel_send(struct channel *channel, struct request *request,
                          struct outgoing *outgoing, uniqd_error *err);

/* Waits until the condition holds, or gives false at the deadline. Any thread may test it. */
bool channel_wait(struct channel *channel, bool (*condition)(const void *context),
                  const void *context, uint64_t deadline);
/* The same with UNIQD_E_AGAIN at the limit, and an error when the patience ends first. */
uniqd_status channel_wait_within(struct channel *channel, bool (*condition)(const void *context),
                                 const void *context, struct patience patience, uint64_t limit,
                                 uniqd_error *err);
uniqd_status channel_await_within(struct channel *channel, const struct request *request,
                                  struct patience patience, uniqd_error *err);
void channel_await_end(struct channel *channel, const struct request *request);
/* Waits until that time, or until the patience ends. */
uniqd_status channel_pause(struct channel *channel, struct patience patience, uint64_t until,
                           uniqd_error *err);
/* Asks the patience's should_stop(), with the lock let go meanwhile. */
uniqd_status channel_check_stop(struct channel *channel, struct patience patience,
                                uniqd_error *err);
/* Takes in what has arrived, without waiting. */
void channel_catch_up(struct channel *channel);
/* To be called after making a condition true, other than in on_end(). */
void channel_notify(struct channel *channel);

/* The beacon's descriptor, or -1 and errno. */
int channel_fd(struct channel *channel);

/* Closes the link, which no thread may be reading, and leaves its requests to the caller. */
void channel_forget_link(struct channel *channel);

/* An error about the daemon, with its address and what to do. */
void channel_blame(const struct channel *channel, const char *prefix, const char *why,
                   uniqd_error *err);
/* Keeps the cause for those who wait for a greeting. */
void channel_note_failure(struct channel *channel, uniqd_status status, const uniqd_error *why);
