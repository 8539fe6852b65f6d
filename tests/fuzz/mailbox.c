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
struct world {
    struct ring *ring;
    struct ring_end writer, reader;
    int sockets[2];
    uint32_t sent, taken;
    bool is_resting, is_scribbled;
    struct tally tally;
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

static void send_frame(struct world *world, uint32_t wanted_size, uint8_t cut) {
    uint8_t frame[LARGEST_FRAME];
    const uint32_t size = MAX(wanted_size % LARGEST_FRAME, 2 * sizeof(uint32_t));
    const size_t first = cut % size;
    make_frame(world->sent, size, frame);
    const struct iovec parts[] = {{frame, first}, {frame + first, size - first}};
    world->sent += ring_send(&world->writer, world->sockets[0], parts, COUNT_OF(parts));
}

static void check_frame(struct world *world, const uint8_t *frame, size_t size) {
    uint8_t expected[LARGEST_FRAME];
    if (world->is_scribbled) return;
    make_frame(world->taken++, (uint32_t)size, expected);
    require(memcmp(frame, expected, size) == 0, "the next frame, whole");
}

static bool take_entry(struct world *world) {
    size_t size;
    const enum ring_status next = ring_peek(&world->reader, &size);
    require(next != RING_CORRUPT || world->is_scribbled, "an honest ring to be sound");
    world->tally.corruptions += next == RING_CORRUPT;
    if (next != RING_READY) return false;
    uint8_t frame[RING_MAX_FRAME];
    require(size <= sizeof frame, "an entry within the limit");
    ring_take(&world->reader, frame, size);
    check_frame(world, frame, size);
    world->tally.entries++;
    return true;
}

static bool take_packet(struct world *world) {
    uint8_t frame[LARGEST_FRAME];
    const ssize_t size = packet_receive(world->sockets[1], frame, sizeof frame, &(int){-1});
    if (size < 0 || ring_is_doorbell(&world->reader, (size_t)size)) return size > 0;
    for (int entries = 0; take_entry(world); entries++)
        require(entries < RING_MAX_ENTRIES, "no more entries than a ring holds");
    ring_count_packet(&world->reader);
    check_frame(world, frame, (size_t)size);
    world->tally.packets++;
    return true;
}

/* It hits the next entry's header, or the counts. */
static void scribble(struct world *world, const uint8_t *move) {
    struct ring *ring = world->ring;
    void *const targets[] = {&ring->packets, &ring->read, &ring->reader_state,
                             ring->bytes + world->reader.read % RING_BYTES};
    uint8_t *target =
        targets[move[1] % 2 ? COUNT_OF(targets) - 1 : move[1] / 2 % COUNT_OF(targets)];
    target[move[2] % sizeof(struct entry_header)] = move[3];
    world->is_scribbled = true;
}

static void make_move(struct world *world, const uint8_t *move) {
    switch (move[0] % MOVE_KINDS) {
    case MOVE_SEND: send_frame(world, (uint32_t)(move[1] << 8 | move[2]), move[3]); break;
    case MOVE_TAKE:
        world->is_resting = false;
        if (move[1] % 2 || !take_entry(world)) take_packet(world);
        break;
    case MOVE_REST: world->is_resting = ring_stop_polling(&world->reader); break;
    case MOVE_WAKE:
        world->is_resting = false;
        ring_start_polling(&world->reader);
        break;
    default: scribble(world, move);
    }
    if (world->is_resting && !world->is_scribbled && world->taken != world->sent)
        require(poll(&(struct pollfd){.fd = world->sockets[1], .events = POLLIN}, 1, 0) == 1,
                "a frame to wake a reader that rests");
}

struct tally fuzz_mailbox(const uint8_t *data, size_t size) {
    struct ring *ring = aligned_alloc(alignof(struct ring), sizeof *ring);
    struct world world = {.ring = ring, .writer.out = ring, .reader.in = ring};
    require(ring && socketpair(AF_UNIX, SOCK_SEQPACKET, 0, world.sockets) == 0,
            "memory and sockets");
    memset(ring, 0, sizeof *ring);
    /* Near the top, so that the counts wrap. */
    ring->read = world.writer.written = world.writer.read_by_peer = world.reader.read =
        UINT32_MAX - RING_BYTES / 2 + 1;
    ring->packets = world.writer.packets_sent = world.reader.packets_taken = UINT32_MAX - 2;

    for (size_t at = 0; at + MOVE_BYTES <= size; at += MOVE_BYTES) make_move(&world, data + at);
    while (take_entry(&world) || take_packet(&world)) continue;
    require(world.is_scribbled || world.taken == world.sent, "every frame to arrive");
    close(world.sockets[0]);
    close(world.sockets[1]);
    free(ring);
    return world.tally;
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    fuzz_mailbox(data, size);
    return 0;
}
