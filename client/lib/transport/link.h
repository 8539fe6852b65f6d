/* A link: one connection to the daemon. It carries frames, and never resends or reconnects. */
#pragma once

#include <sys/uio.h>

#include "client/lib/transport/deadline.h"
#include "proto/wire/plain.h"

/* How long a live daemon may take over a request that costs it no work, such as a hello. */
enum { ANSWER_TIMEOUT_S = 3, ANSWER_TIMEOUT_US = ANSWER_TIMEOUT_S * 1000000 };

#define LOCAL_SCHEME "unix://"

enum link_transport { TRANSPORT_NONE, TRANSPORT_LOCAL, TRANSPORT_IPC, TRANSPORT_TCP };

enum link_transport transport_of(const char *address);

struct link;

/* One thread may send while another receives. Neither blocks: UNIQD_E_AGAIN means that it would,
 * and UNIQD_E_LOST that the connection has ended. */
struct link_ops {
    uniqd_status (*send)(struct link *link, const struct iovec *parts, size_t part_count,
                         int descriptor, uniqd_error *err);
    /* The bytes last until the next call. Frames that arrived before the end still come out. */
    uniqd_status (*receive)(struct link *link, struct iovec *out, uniqd_error *err);
    /* These two are NULL unless frames can arrive in a ring, without making fd readable. The first
     * returns false, with no system call, while nothing has come. */
    bool (*poll)(struct link *link);
    /* Asks the peer to signal fd from now on. Returns false if a frame is already waiting. */
    bool (*stop_polling)(struct link *link);
    /* In a forked child it leaves the parent's connection open. */
    void (*close)(struct link *link);
};

struct link {
    const struct link_ops *ops;
    int fd; /* after link_stop_polling(), readable when receive() has a frame or an error */
    bool takes_plain_jobs;
    struct result_reply plain_result; /* the latest */
};

/* A request message, with its payload and descriptor. */
struct outgoing {
    Uniqd__Request message;
    uniqd_job *job;            /* for that kind, in place of the message's own */
    Uniqd__Children *children; /* the job's; see rpc_send_job() */
    struct iovec payload[ROLE_COUNT];
    size_t payload_parts;
    int descriptor;    /* or -1 */
    char **reply_text; /* if set, rpc_attempt() stores a copy of the reply's payload there */
};

/* Hello, report and share are complete as they come; the other kinds need their field set. */
struct outgoing outgoing_of_kind(Uniqd__Request__KindCase kind);
/* For the kinds whose field is one id: release, cancel, commit and so on. */
struct outgoing outgoing_with_id(Uniqd__Request__KindCase kind, uint64_t id);

/* Accepts NULL. */
void link_close(struct link *link);

uniqd_status link_send(struct link *link, const struct outgoing *outgoing, uniqd_error *err);

static inline bool link_stop_polling(struct link *link) {
    return !link->ops->stop_polling || link->ops->stop_polling(link);
}

/* The state of adaptive spinning, which saves a wake-up of tens of microseconds while replies come
 * quickly. One thread uses it at a time. */
struct spin_state {
    bool has_spare_cores;
    unsigned long_waits;    /* consecutive waits that outlasted a spin */
    uint64_t backoff_until; /* after being preempted */
};

/* Spins, then sleeps, for the next reply. Returns UNIQD_E_AGAIN at that time, on a signal, or when
 * the eventfd wake_fd (or -1) is written. Before the next call, pass the frame to
 * link_free_frame(); or keep its message for reply_free(), unless that is a job's result. */
uniqd_status link_receive(struct link *link, struct spin_state *spin, int wake_fd, uint64_t until,
                          struct frame *out, uniqd_error *err);
void link_free_frame(const struct link *link, const struct frame *frame);

/* One round trip, within ANSWER_TIMEOUT_US, on a link that has nothing else in flight. */
uniqd_status link_exchange(struct link *link, const struct outgoing *outgoing, Uniqd__Reply **out,
                           uniqd_error *err);

/* The reply's own status and message. A success of the wrong kind is a protocol error. */
uniqd_status reply_status(const Uniqd__Reply *reply, Uniqd__Request__KindCase asked,
                          uniqd_error *err);
/* Accepts NULL. */
void reply_free(Uniqd__Reply *reply);
