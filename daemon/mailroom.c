#include "daemon/mailroom.h"

#include "daemon/log.h"
#include "proto/util/error.h"

enum { MAX_DOUBTS = 127 };

uniqd_status inbox_open(struct inbox *inbox, int memfd, bool (*serve)(struct inbox *inbox),
                        uniqd_error *err) {
    if (inbox->map.data) return error_set(err, UNIQD_E_INVALID, "the connection has its mailbox");
    struct stat facts;
    bool writable;
    TRY(memfd_check(memfd, &facts, &writable, err));
    if (!writable || facts.st_size != sizeof(struct mailbox))
        return error_set(err, UNIQD_E_INVALID, "a mailbox is a writable memfd of %zu bytes",
                         sizeof(struct mailbox));
    if (memfd_check_pages(memfd, err) != UNIQD_OK ||
        memfd_map(&inbox->map, memfd, sizeof(struct mailbox), true, err) != UNIQD_OK) {
        /* The client sees no reader. */
        log_warning("a client must use its socket and not its mailbox: %s", err->message);
        return UNIQD_OK;
    }
    struct mailbox *memory = (struct mailbox *)inbox->map.data;
    inbox->serve = serve;
    inbox->end.in = &memory->requests;
    inbox->end.out = &memory->replies;
    return UNIQD_OK;
}

static void unwatch(struct inbox *inbox) {
    if (inbox->is_watched) LIST_REMOVE(inbox, link);
    inbox->is_watched = false;
}

void inbox_close(struct inbox *inbox) {
    unwatch(inbox);
    guard_unmap(&inbox->map);
    *inbox = (struct inbox){0};
}

void mailroom_watch(struct mailroom *room, struct inbox *inbox) {
    if (!inbox->map.data || inbox->is_watched) return;
    inbox->is_watched = true;
    LIST_INSERT_HEAD(&room->watched, inbox, link);
    if (room->may_linger) ring_start_polling(&inbox->end);
}

static bool is_worth_waiting_for(const struct mailroom *room, const struct inbox *inbox,
                                 uint64_t now) {
    return room->may_linger && !inbox->doubts && now < inbox->replied_us + LINGER_US;
}

void mailroom_note_reply(struct mailroom *room, struct inbox *inbox, uint64_t now) {
    inbox->replied_us = now;
    if (is_worth_waiting_for(room, inbox, now)) mailroom_watch(room, inbox);
}

/* A client that needs the daemon's core is prompt only when it is not waited for, so each wait in
 * vain puts off the next for longer. */
void mailroom_note_request(struct inbox *inbox, uint64_t now) {
    if (now >= inbox->replied_us + LINGER_US) {
        if (!inbox->doubts) inbox->penalty = MIN(2 * inbox->penalty + 1, MAX_DOUBTS);
        inbox->doubts = inbox->penalty;
    } else if (inbox->doubts) {
        inbox->doubts--;
    } else {
        inbox->penalty = 0;
    }
}

void mailroom_poll(struct mailroom *room, uint64_t now) {
    for (struct inbox *inbox = LIST_FIRST(&room->watched), *next; inbox; inbox = next) {
        next = LIST_NEXT(inbox, link);
        if (next) ring_prefetch(&next->end);
        const bool takes_more = inbox->serve(inbox);
        if (takes_more && is_worth_waiting_for(room, inbox, now)) continue;
        /* One that takes no more is watched again when its socket has room for replies. */
        if (ring_stop_polling(&inbox->end) || !takes_more) unwatch(inbox);
        else ring_start_polling(&inbox->end);
    }
}
