/* The mailbox: a ring in shared memory for each direction of a local connection.
 *
 * A frame goes by ring while its reader is awake. It goes by socket if the reader sleeps, or if it
 * has a descriptor or does not fit. Each entry in a ring says how many packets were sent before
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
    RING_LINE_BYTES = 64, /* entries start on a cache line of their own */
    RING_BYTES = 16 * KIB,
    RING_MAX_FRAME = 4 * KIB + 256,
    RING_MAX_ENTRIES = RING_BYTES / RING_LINE_BYTES,
    /* A packet too short for a frame, which only wakes. It is not counted. */
    DOORBELL_BYTES = 1,
};

enum reader_state { READER_ABSENT, READER_ASLEEP, READER_AWAKE };

/* All the counts wrap. */
struct ring {
    /* So that a reader who spins need not try the socket. */
    alignas(2 * RING_LINE_BYTES) _Atomic uint32_t packets;
    alignas(2 * RING_LINE_BYTES) _Atomic uint32_t read; /* bytes */
    alignas(2 * RING_LINE_BYTES) _Atomic uint32_t reader_state;
    alignas(2 * RING_LINE_BYTES) uint8_t bytes[RING_BYTES];
};

/* What precedes a frame in a ring. It is stored last and as one word, and it is all that a reader
 * polls, so a small frame moves one cache line between the cores. */
struct entry_header {
    alignas(uint64_t) uint16_t size; /* 0 where there is no entry */
    uint16_t lap;                    /* of the ring, which tells an entry from the one before it */
    uint32_t packets_before;
};

struct mailbox {
    struct ring requests, replies;
};

_Static_assert(sizeof(struct mailbox) == 33536, "docs/protocol.md gives the layout");

/* One end of a local connection. It starts zeroed, and until it has rings it only counts packets.
 * One thread may send while another takes. */
struct ring_end {
    struct ring *out, *in;
    uint32_t written, read_by_peer, packets_sent;
    uint32_t read, packets_taken;
    int first_sender; /* the pid that the first packet claims to come from, or 0 */
};

/* Whether this process should wait by spinning: if it has cores to spare, or as $UNIQD_SPIN says.
 */
bool spinning_pays(void);

/* Both are like packet_send(). The first uses the ring if it can. */
bool ring_send(struct ring_end *end, int socket, const struct iovec *parts, size_t count);
bool ring_send_packet(struct ring_end *end, int socket, const struct iovec *parts, size_t count,
                      int descriptor);

enum ring_status { RING_EMPTY, RING_READY, RING_CORRUPT };

/* Whether an entry is the next frame. If so *size is for ring_take(), which copies it out. */
enum ring_status ring_peek(const struct ring_end *end, size_t *size);
void ring_take(struct ring_end *end, void *to, size_t size);

/* A frame that is read from the socket follows all the entries that are due once it has been read.
 * This counts it. */
static inline void ring_count_packet(struct ring_end *end) { end->packets_taken++; }

static inline bool ring_is_doorbell(const struct ring_end *end, size_t packet_size) {
    return end->in && packet_size == DOORBELL_BYTES;
}

/* Starts to fetch what ring_peek() will read. */
static inline void ring_prefetch(const struct ring_end *end) {
    __builtin_prefetch(end->in->bytes + end->read % RING_BYTES);
}

/* Whether the socket is known to hold a frame. */
bool ring_has_packet(const struct ring_end *end);

/* Whether the other end has taken up the mailbox. */
static inline bool ring_is_in_use(const struct ring_end *end) {
    return end->out && atomic_load(&end->out->reader_state) != READER_ABSENT;
}

/* The reader promises to look at the ring, until it next rests. */
void ring_start_polling(struct ring_end *end);
/* Gives true if the reader may sleep: whatever comes next makes the socket readable. */
bool ring_stop_polling(struct ring_end *end);
