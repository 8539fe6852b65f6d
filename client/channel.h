/* A channel: the requests of many threads, over one link after another to the same address.
 *
 * Its lock guards the whole client. Every function in the library that takes a channel or a client
 * is called with it held, unless it is public or says otherwise; those that wait let go meanwhile.
 * The channel has no thread of its own: one of the waiting threads reads replies for all.
 */
#pragma once

#include <pthread.h>
#include <sys/queue.h>

#include "client/beacon.h"
#include "client/listen.h"

/* How long a request may take. Once it is overdue, the daemon must show that it is alive. */
struct patience {
    uint64_t deadline;
    bool expires; /* the deadline also ends it, with UNIQD_E_DEADLINE */
};

/* The same deadline, for what has to be done however late it is. */
static inline struct patience without_expiry(struct patience patience) {
    return (struct patience){.deadline = patience.deadline};
}

/* A request that was sent ends exactly once: with its reply, or as lost. */
struct request {
    struct patience patience;
    /* May be NULL, and must not wait. Unless the request is a job, it can keep reply->message by
     * leaving NULL in its place. reply is NULL unless the status has a result. */
    void (*on_end)(struct request *request, struct frame *reply);

    uint64_t id;
    Uniqd__Request__KindCase kind;
    bool in_flight;
    uniqd_status status;
    uniqd_error error;
    TAILQ_ENTRY(request) entry;
};

struct channel {
    pthread_mutex_t lock;
    pthread_mutex_t turnstile; /* held by the thread that is next in line for the lock */
    char *address, *token;
    struct tls_context *tls;  /* on tls+tcp:// */
    enum transport transport; /* TRANSPORT_NONE when embedded */

    struct link *link;      /* NULL between connections */
    struct link *side_link; /* on ipc://, the local socket that takes descriptors */
    Uniqd__Reply *greeting; /* the latest link's hello */
    uint64_t generation;    /* how many links have ended, and with them their handles */
    bool is_broken;         /* the link is to be dropped once its replies are read */
    uniqd_error why_broken;

    TAILQ_HEAD(, request) requests; /* in flight, or waiting for room */
    unsigned in_flight;
    uint64_t last_id;

    TAILQ_HEAD(, waiter) waiters;
    struct waiter *reader;
    int wake_fd; /* interrupts the reader; open while the link is */
    struct spin_record spin;
    struct beacon beacon;

    uint64_t check_at; /* when to look for overdue requests */
    uint64_t asked_at; /* when the daemon was asked for a sign of life; 0 once it gives one */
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

/* Opens a link and greets the daemon, unless there is a sound one already. */
uniqd_status channel_connect(struct channel *channel, uniqd_error *err);

/* Has the link dropped, and returns once it is. */
void channel_break(struct channel *channel, const uniqd_error *why);

/* Waits for room, and sends. UNIQD_E_AGAIN means that the link ended first, with nothing sent. On
 * success the request is in flight, and stays so at least until the lock is next let go. */
uniqd_status channel_send(struct channel *channel, struct request *request,
                          struct outgoing *outgoing, uniqd_error *err);

/* Waits until the condition holds, or gives false at the deadline. Any thread may test it. */
bool channel_wait(struct channel *channel, bool (*condition)(const void *context),
                  const void *context, uint64_t deadline);
bool channel_ends_by(struct channel *channel, const struct request *request, uint64_t deadline);
void channel_await_end(struct channel *channel, const struct request *request);
/* Takes in what has arrived, without waiting. */
void channel_catch_up(struct channel *channel);
/* To be called after making a condition true, other than in on_end(). */
void channel_notify(struct channel *channel);

/* The beacon's descriptor, or -1 and errno. */
int channel_fd(struct channel *channel);

/* Closes the link, which no thread may be reading, and leaves its requests to the caller. */
void channel_forget_link(struct channel *channel);
