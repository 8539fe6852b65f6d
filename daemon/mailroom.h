/* The mailboxes that the loop is watching: each from a sign of life until it has gone quiet. */
#pragma once

#include <sys/queue.h>
#include <uniqd/types.h>

#include "daemon/memfd.h"
#include "proto/wire/ring.h"

/* How long the loop stays awake after a reply. A client often asks again at once, and waking for it
 * would cost more. */
enum { LINGER_US = 100 };

/* The daemon's end of a local connection. It starts zeroed. */
struct inbox {
    struct ring_end end;
    struct guarded_map map; /* with no data if there is no mailbox */
    /* Handles a few of the requests that are due. Gives false if it can take none for now. */
    bool (*serve)(struct inbox *inbox);

    bool is_watched;
    LIST_ENTRY(inbox) link;
    uint64_t replied_us;
    unsigned doubts;  /* prompt requests to come before it is waited for again */
    unsigned penalty; /* the doubts that the latest wait in vain gave */
};

struct mailroom {
    bool may_linger; /* whether there are cores to spare for spinning */
    LIST_HEAD(, inbox) watched;
};

uniqd_status inbox_open(struct inbox *inbox, int memfd, bool (*serve)(struct inbox *inbox),
                        uniqd_error *err);
/* Not during mailroom_poll(). */
void inbox_close(struct inbox *inbox);

/* For any event on its socket: the client may now think that the daemon is awake. */
void mailroom_watch(struct mailroom *room, struct inbox *inbox);
/* Before a reply is sent, so that the next request finds the daemon awake. */
void mailroom_note_reply(struct mailroom *room, struct inbox *inbox, uint64_t now);
void mailroom_note_request(struct inbox *inbox, uint64_t now);

/* Serves each, and lets the quiet ones rest. The loop may sleep once it is idle. */
void mailroom_poll(struct mailroom *room, uint64_t now);

static inline bool mailroom_is_idle(const struct mailroom *room) {
    return LIST_EMPTY(&room->watched);
}
