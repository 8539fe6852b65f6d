#include "daemon/transport/ring_poller.h"

#include "daemon/util/log.h"
#include "proto/util/error.h"

enum { MAX_BACKOFF = 127 };

uniqd_status polled_ring_open(struct polled_ring *ring, int memfd,
                              bool (*serve)(struct polled_ring *ring), uniqd_error *err) {
    if (ring->map.data) return error_set(err, UNIQD_E_INVALID, "the connection has its mailbox");
    struct stat facts;
    bool writable;
    TRY(memfd_check(memfd, &facts, &writable, err));
    if (!writable || facts.st_size != sizeof(struct mailbox))
        return error_set(err, UNIQD_E_INVALID, "a mailbox is a writable memfd of %zu bytes",
                         sizeof(struct mailbox));
    if (memfd_check_pages(memfd, err) != UNIQD_OK ||
        memfd_map(&ring->map, memfd, sizeof(struct mailbox), true, err) != UNIQD_OK) {
        /* The client sees no reader. */
        log_warning("a client must use its socket and not its mailbox: %s", err->message);
        return UNIQD_OK;
    }
    struct mailbox *memory = (struct mailbox *)ring->map.data;
    ring->serve = serve;
    ring->end.in = &memory->requests;
    ring->end.out = &memory->replies;
    return UNIQD_OK;
}

static void unwatch(struct polled_ring *ring) {
    if (ring->is_watched) LIST_REMOVE(ring, link);
    ring->is_watched = false;
}

void polled_ring_close(struct polled_ring *ring) {
    unwatch(ring);
    guard_unmap(&ring->map);
    *ring = (struct polled_ring){0};
}

void ring_poller_watch(struct ring_poller *poller, struct polled_ring *ring) {
    if (!ring->map.data || ring->is_watched) return;
    ring->is_watched = true;
    LIST_INSERT_HEAD(&poller->watched, ring, link);
    if (poller->tick->may_spin) ring_start_polling(&ring->end);
}

static bool is_worth_polling(const struct ring_poller *poller, const struct polled_ring *ring,
                             uint64_t now) {
    return poller->tick->may_spin && !ring->backoff && now < ring->replied_us + BUSY_POLL_US;
}

void ring_poller_note_reply(struct ring_poller *poller, struct polled_ring *ring) {
    const uint64_t now = ring->replied_us = poller->tick->clock_us;
    if (is_worth_polling(poller, ring, now)) ring_poller_watch(poller, ring);
}

/* Back off exponentially when polling finds no request: the client may need the daemon's core. */
void ring_poller_note_request(struct polled_ring *ring, uint64_t now) {
    if (now >= ring->replied_us + BUSY_POLL_US) {
        if (!ring->backoff) ring->last_backoff = MIN(2 * ring->last_backoff + 1, MAX_BACKOFF);
        ring->backoff = ring->last_backoff;
    } else if (ring->backoff) {
        ring->backoff--;
    } else {
        ring->last_backoff = 0;
    }
}

void ring_poller_poll(struct ring_poller *poller, uint64_t now) {
    for (struct polled_ring *ring = LIST_FIRST(&poller->watched), *next; ring; ring = next) {
        next = LIST_NEXT(ring, link);
        if (next) ring_prefetch(&next->end);
        const bool takes_more = ring->serve(ring);
        if (takes_more && is_worth_polling(poller, ring, now)) continue;
        /* One that takes no more is watched again when its socket is writable again. */
        if (ring_stop_polling(&ring->end) || !takes_more) unwatch(ring);
        else ring_start_polling(&ring->end);
    }
}
