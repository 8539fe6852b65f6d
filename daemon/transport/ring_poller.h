/* Busy-polls the request rings of local clients, each from a doorbell until it has gone quiet. */
#pragma once

#include <sys/queue.h>
#include <uniqd/types.h>

#include "daemon/util/memfd.h"
#include "daemon/util/tick.h"
#include "proto/wire/ring.h"

/* The daemon's end of a local connection. It starts zeroed. */
struct polled_ring {
    struct ring_end end;
    struct guarded_map map; /* with no data if there is no mailbox */
    /* Handles a few of the requests that are due. Gives false if it can take none for now. */
    bool (*serve)(struct polled_ring *ring);

    bool is_watched;
    LIST_ENTRY(polled_ring) link;
    uint64_t replied_us;
    unsigned backoff;      /* how many quick requests must come before it is busy-polled again */
    unsigned last_backoff; /* what the latest miss set that to */
};

struct ring_poller {
    const struct tick *tick;
    LIST_HEAD(, polled_ring) watched;
};

uniqd_status polled_ring_open(struct polled_ring *ring, int memfd,
                              bool (*serve)(struct polled_ring *ring), uniqd_error *err);
/* Not during ring_poller_poll(). */
void polled_ring_close(struct polled_ring *ring);

/* For any event on its socket: the client may now think that the daemon is awake. */
void ring_poller_watch(struct ring_poller *poller, struct polled_ring *ring);
/* Before a reply is sent, so that the next request finds the daemon awake. */
void ring_poller_note_reply(struct ring_poller *poller, struct polled_ring *ring);
void ring_poller_note_request(struct polled_ring *ring, uint64_t now);

/* Serves each, and stops polling the quiet ones. The loop may sleep once it is idle. */
void ring_poller_poll(struct ring_poller *poller, uint64_t now);

static inline bool ring_poller_is_idle(const struct ring_poller *poller) {
    return LIST_EMPTY(&poller->watched);
}
