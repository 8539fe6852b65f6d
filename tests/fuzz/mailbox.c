#include "tests/fuzz/mailbox.h"

#include <poll.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/socket.h>
#include <unistd.h>

#include "proto/wire/packet.h"
#include "proto/wire/ring.h"

enum { LARGEST_FRAME = RING_MAX_FRAME + 64 };

/* One direction. The ring is allocated alone, so that a sanitizer sees any step past it. */
struct ring_pair {
    struct ring *ring;
    struct ring_end writer, reader;
    int sockets[2];
    uint32_t sent, taken;
    bool is_asleep, is_corrupted;
    struct fuzz_counts stats;
};

static void require(bool holds, const char *what) {
    if (holds) return;
    fprintf(stderr, "expected %s\n", what);
    abort();
}

/* A frame starts with its number and size, from which the rest follows. Where that begins a line of
 * the ring, it looks like an entry of one of the first laps. */
static void make_frame(uint32_t number, uint32_t size, uint8_t *to) {
    for (uint32_t i = 0; i < size; i++) to[i] = (uint8_t)(number + i);
    const struct entry_header decoy = {.size = RING_LINE_BYTES, .lap = number % 8};
    for (size_t end = RING_LINE_BYTES; end <= size; end += RING_LINE_BYTES)
        memcpy(to + end - sizeof decoy, &decoy, sizeof decoy);
    memcpy(to, (uint32_t[]){number, size}, 2 * sizeof(uint32_t));
}

static void send_frame(struct ring_pair *pair, uint32_t wanted_size, uint8_t cut) {
    uint8_t frame[LARGEST_FRAME];
    const uint32_t size = MAX(wanted_size % LARGEST_FRAME, 2 * sizeof(uint32_t));
    const size_t first = cut % size;
    make_frame(pair->sent, size, frame);
    const struct iovec parts[] = {{frame, first}, {frame + first, size - first}};
    pair->sent += ring_send(&pair->writer, pair->sockets[0], parts, COUNT_OF(parts));
}

static void check_frame(struct ring_pair *pair, const uint8_t *frame, size_t size) {
    uint8_t expected[LARGEST_FRAME];
    if (pair->is_corrupted) return;
    make_frame(pair->taken++, (uint32_t)size, expected);
    require(memcmp(frame, expected, size) == 0, "the next frame, whole");
}

static bool take_entry(struct ring_pair *pair) {
    size_t size;
    const enum ring_status next = ring_peek(&pair->reader, &size);
    require(next != RING_CORRUPT || pair->is_corrupted, "an honest ring to be sound");
    pair->stats.corruptions += next == RING_CORRUPT;
    if (next != RING_READY) return false;
    uint8_t frame[RING_MAX_FRAME];
    require(size <= sizeof frame, "an entry within the limit");
    ring_take(&pair->reader, frame, size);
    check_frame(pair, frame, size);
    pair->stats.entries++;
    return true;
}

static bool take_packet(struct ring_pair *pair) {
    uint8_t frame[LARGEST_FRAME];
    const ssize_t size = packet_receive(pair->sockets[1], frame, sizeof frame, &(int){-1});
    if (size < 0 || ring_is_doorbell(&pair->reader, (size_t)size)) return size > 0;
    for (int entries = 0; take_entry(pair); entries++)
        require(entries < RING_MAX_ENTRIES, "no more entries than a ring holds");
    ring_count_packet(&pair->reader);
    check_frame(pair, frame, (size_t)size);
    pair->stats.packets++;
    return true;
}

/* It hits the next entry's header, or the counts. */
static void corrupt(struct ring_pair *pair, const uint8_t *action) {
    struct ring *ring = pair->ring;
    void *const targets[] = {&ring->packets, &ring->read, &ring->reader_state,
                             ring->bytes + pair->reader.read % RING_BYTES};
    uint8_t *target =
        targets[action[1] % 2 ? COUNT_OF(targets) - 1 : action[1] / 2 % COUNT_OF(targets)];
    target[action[2] % sizeof(struct entry_header)] = action[3];
    pair->is_corrupted = true;
}

static void do_action(struct ring_pair *pair, const uint8_t *action) {
    switch (action[0] % ACTION_KINDS) {
    case ACTION_SEND: send_frame(pair, (uint32_t)(action[1] << 8 | action[2]), action[3]); break;
    case ACTION_TAKE:
        pair->is_asleep = false;
        if (action[1] % 2 || !take_entry(pair)) take_packet(pair);
        break;
    case ACTION_SLEEP: pair->is_asleep = ring_stop_polling(&pair->reader); break;
    case ACTION_WAKE:
        pair->is_asleep = false;
        ring_start_polling(&pair->reader);
        break;
    default: corrupt(pair, action);
    }
    if (pair->is_asleep && !pair->is_corrupted && pair->taken != pair->sent)
        require(poll(&(struct pollfd){.fd = pair->sockets[1], .events = POLLIN}, 1, 0) == 1,
                "a frame to wake a sleeping reader");
}

struct fuzz_counts fuzz_mailbox(const uint8_t *data, size_t size) {
    struct ring *ring = aligned_alloc(alignof(struct ring), sizeof *ring);
    struct ring_pair pair = {.ring = ring, .writer.out = ring, .reader.in = ring};
    require(ring && socketpair(AF_UNIX, SOCK_SEQPACKET, 0, pair.sockets) == 0,
            "memory and sockets");
    memset(ring, 0, sizeof *ring);
    /* Near the top, so that the counts wrap. */
    ring->read = pair.writer.written = pair.writer.read_by_peer = pair.reader.read =
        UINT32_MAX - RING_BYTES / 2 + 1;
    ring->packets = pair.writer.packets_sent = pair.reader.packets_taken = UINT32_MAX - 2;

    for (size_t at = 0; at + ACTION_BYTES <= size; at += ACTION_BYTES) do_action(&pair, data + at);
    while (take_entry(&pair) || take_packet(&pair)) continue;
    require(pair.is_corrupted || pair.taken == pair.sent, "every frame to arrive");
    close(pair.sockets[0]);
    close(pair.sockets[1]);
    free(ring);
    return pair.stats;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_mailbox(data, size);
    return 0;
}
