/* A link: one connection to the daemon, which carries frames and never resends or redials. */
#pragma once

#include <sys/uio.h>

#include "proto/wire/plain.h"

/* How long a live daemon may take over what costs it no work, such as a hello. */
enum { ANSWER_TIMEOUT_S = 3, ANSWER_TIMEOUT_US = ANSWER_TIMEOUT_S * 1000000 };

#define LOCAL_SCHEME "unix://"

enum transport { TRANSPORT_NONE, TRANSPORT_LOCAL, TRANSPORT_IPC, TRANSPORT_TCP };

struct link;
struct tls_context;

/* One thread may send while another receives. Neither waits: UNIQD_E_AGAIN means not now, and
 * UNIQD_E_LOST that the connection has ended. */
struct link_ops {
    uniqd_status (*send)(struct link *link, const struct iovec *parts, size_t part_count,
                         int descriptor, uniqd_error *err);
    /* The bytes last until the next call. Frames that arrived before the end still come out. */
    uniqd_status (*receive)(struct link *link, struct iovec *out, uniqd_error *err);
    /* These two are NULL unless frames can arrive without making fd readable. The first is for a
     * reader that spins: it gives false, with no system call, while nothing has come. */
    bool (*has_news)(struct link *link);
    /* Gives false if there is something to receive first, else makes fd tell of what comes next. */
    bool (*rest)(struct link *link);
    /* In a forked child it leaves the parent's connection as it is. */
    void (*close)(struct link *link);
};

struct link {
    const struct link_ops *ops;
    int fd; /* after link_rest(), readable when receive() has something to say */
    bool takes_plain_jobs;
    struct result_reply plain_result; /* the latest */
};

/* A request with all that travels beside it. */
struct outgoing {
    Uniqd__Request message;
    uniqd_job *job; /* for that kind, in place of the message's own */
    struct iovec payload[ROLE_COUNT];
    size_t payload_parts;
    int descriptor; /* or -1 */
};

/* Hello, report and share are complete as they come; the other kinds need their field set. */
struct outgoing outgoing_of_kind(Uniqd__Request__KindCase kind);

enum transport transport_of(const char *address);

/* It never waits: UNIQD_E_AGAIN means that the backlog is full. */
uniqd_status link_open_local(const char *path, struct link **out, uniqd_error *err);
/* Whether a local link's socket is held for the daemon by another program, such as systemd. */
bool link_has_other_listener(const struct link *link);
/* Makes a local link's mailbox, and gives its memfd to send with the hello and close; or -1. */
int link_offer_mailbox(struct link *link);
/* tls is for tls+tcp://. */
uniqd_status link_open_nng(const char *address, struct tls_context *tls, uint64_t deadline,
                           struct link **out, uniqd_error *err);
/* For a forked child, where any call to nng would abort if the parent had made one. */
void link_nng_after_fork(void);

/* Accepts NULL. */
void link_close(struct link *link);

uniqd_status link_send(struct link *link, const struct outgoing *outgoing, uniqd_error *err);
/* The caller lets go of the frame before the next call. It may keep the message instead, for
 * reply_free(), unless that has a result. */
uniqd_status link_receive(struct link *link, struct frame *out, uniqd_error *err);
void link_let_go(const struct link *link, const struct frame *frame);

static inline bool link_has_news(struct link *link) {
    return !link->ops->has_news || link->ops->has_news(link);
}

static inline bool link_rest(struct link *link) {
    return !link->ops->rest || link->ops->rest(link);
}

/* Sleeps until the link or the other descriptor (or -1) is readable, or the deadline; may wake
 * early. Gives whether the other one is. */
bool link_sleep(struct link *link, int other, uint64_t deadline);

/* One round trip, within ANSWER_TIMEOUT_US, on a link that has nothing else in flight. */
uniqd_status link_exchange(struct link *link, const struct outgoing *outgoing, Uniqd__Reply **out,
                           uniqd_error *err);

/* The reply's own status and message. One that reports success must be of the kind expected. */
uniqd_status reply_status(const Uniqd__Reply *reply, Uniqd__Request__KindCase asked,
                          uniqd_error *err);
/* Accepts NULL. */
void reply_free(Uniqd__Reply *reply);

static inline struct timespec timespec_of(uint64_t us) {
    return (struct timespec){(time_t)(us / 1000000), (long)(us % 1000000 * 1000)};
}
