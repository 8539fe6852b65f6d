/* The mailbox: a ring in shared memory for each direction of a local connection.
 *
 * A frame goes by ring while its reader is awake. It goes by socket if the reader sleeps, or if it
 * has a descriptor or does not fit. Each letter in a ring says how many packets were sent before
 * it, so the reader takes all frames in the order they were sent.
 *
 * Neither end trusts the memory: each keeps its own positions, and copies before it checks.
 */
#pragma once

#include <stdalign.h>
#include <stdatomic.h>
#include <stdbool.h>
#include <sys/uio.h>

#include "proto/util/base.h"

enum {
    MAILBOX_LINE_BYTES = 64, /* letters start on a cache line of their own */
    MAILBOX_RING_BYTES = 16 * KIB,
    MAILBOX_MAX_FRAME = 4 * KIB + 256,
    MAILBOX_MAX_LETTERS = MAILBOX_RING_BYTES / MAILBOX_LINE_BYTES,
    /* A packet too short for a frame, which only wakes. It is not counted. */
    MAILBOX_BELL_BYTES = 1,
};

enum reader_state { READER_ABSENT, READER_ASLEEP, READER_AWAKE };

/* All the counts wrap. */
struct ring {
    /* So that a reader who spins need not try the socket. */
    alignas(2 * MAILBOX_LINE_BYTES) _Atomic uint32_t packets;
    alignas(2 * MAILBOX_LINE_BYTES) _Atomic uint32_t read; /* bytes */
    alignas(2 * MAILBOX_LINE_BYTES) _Atomic uint32_t reader_state;
    alignas(2 * MAILBOX_LINE_BYTES) uint8_t bytes[MAILBOX_RING_BYTES];
};

/* What precedes a frame in a ring. It is stored last and as one word, and it is all that a reader
 * polls, so a small frame moves one cache line between the cores. */
struct letter {
    alignas(uint64_t) uint16_t size; /* 0 where there is no letter */
    uint16_t lap;                    /* of the ring, which tells a letter from the one before it */
    uint32_t packets_before;
};

struct mailbox {
    struct ring requests, replies;
};

_Static_assert(sizeof(struct mailbox) == 33536, "docs/protocol.md gives the layout");

/* One end of a local connection. It starts zeroed, and until it has rings it only counts packets.
 * One thread may send while another takes. */
struct mailbox_end {
    struct ring *out, *in;
    uint32_t written, read_by_peer, packets_sent;
    uint32_t read, packets_taken;
};

/* Whether this process should wait by spinning: if it has cores to spare, or as $UNIQD_SPIN says.
 */
bool spinning_pays(void);

/* Both are like packet_send(). The first uses the ring if it can. */
bool mailbox_send(struct mailbox_end *end, int socket, const struct iovec *parts, size_t count);
bool mailbox_send_packet(struct mailbox_end *end, int socket, const struct iovec *parts,
                         size_t count, int descriptor);

enum mail { NO_MAIL, MAIL_DUE, MAIL_CORRUPT };

/* Whether a letter is the next frame. If so *size is for mailbox_take(), which copies it out. */
enum mail mailbox_peek(const struct mailbox_end *end, size_t *size);
void mailbox_take(struct mailbox_end *end, void *to, size_t size);

/* A frame that is read from the socket follows all the letters that are due once it has been read.
 * This gives it its turn. */
static inline void mailbox_count_packet(struct mailbox_end *end) { end->packets_taken++; }

static inline bool mailbox_is_bell(const struct mailbox_end *end, size_t packet_size) {
    return end->in && packet_size == MAILBOX_BELL_BYTES;
}

/* Starts to fetch what mailbox_peek() will read. */
static inline void mailbox_prefetch(const struct mailbox_end *end) {
    __builtin_prefetch(end->in->bytes + end->read % MAILBOX_RING_BYTES);
}

/* Whether the socket is known to hold a frame. */
bool mailbox_has_packet(const struct mailbox_end *end);

/* Whether the other end has taken up the mailbox. */
static inline bool mailbox_is_in_use(const struct mailbox_end *end) {
    return end->out && atomic_load(&end->out->reader_state) != READER_ABSENT;
}

/* The reader promises to look at the ring, until it next rests. */
void mailbox_wake(struct mailbox_end *end);
/* Gives true if the reader may sleep: whatever comes next makes the socket readable. */
bool mailbox_rest(struct mailbox_end *end);
