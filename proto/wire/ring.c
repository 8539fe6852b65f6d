#include "proto/wire/ring.h"

#include <sched.h>
#include <stdlib.h>

#include "proto/wire/frame.h"
#include "proto/wire/packet.h"

/* With fewer, whoever spins takes the core that the other side needs. */
enum { MIN_CORES_TO_SPIN = 4 };

bool spinning_pays(void) {
    const char *setting = secure_getenv("UNIQD_SPIN");
    if (setting && *setting) return strcmp(setting, "0") != 0;
    cpu_set_t cores;
    /* The call fails only where there are more cores than the set holds. */
    return sched_getaffinity(0, sizeof cores, &cores) != 0 ||
           CPU_COUNT(&cores) >= MIN_CORES_TO_SPIN;
}

static uint32_t entry_bytes(size_t frame_size) {
    return (uint32_t)round_up(sizeof(struct entry_header) + frame_size, RING_LINE_BYTES);
}

static _Atomic struct entry_header *entry_at(struct ring *ring, uint32_t position) {
    return (void *)(ring->bytes + position % RING_BYTES);
}

static uint16_t lap_of(uint32_t position) { return (uint16_t)(position / RING_BYTES); }

static void copy_in(struct ring *ring, uint32_t position, const void *from, size_t size) {
    const size_t start = position % RING_BYTES;
    const size_t first = MIN(size, RING_BYTES - start);
    if (first) memcpy(ring->bytes + start, from, first);
    if (first < size) memcpy(ring->bytes, (const char *)from + first, size - first);
}

static void copy_out(const struct ring *ring, uint32_t position, void *to, size_t size) {
    const size_t start = position % RING_BYTES;
    const size_t first = MIN(size, RING_BYTES - start);
    memcpy(to, ring->bytes + start, first);
    if (first < size) memcpy((char *)to + first, ring->bytes, size - first);
}

/* Sending */

static bool fits(const struct ring_end *end, uint32_t bytes) {
    return end->written - end->read_by_peer <= RING_BYTES - bytes;
}

static bool has_space(struct ring_end *end, size_t frame_size) {
    if (frame_size > RING_MAX_FRAME) return false;
    if (!fits(end, entry_bytes(frame_size)))
        end->read_by_peer = atomic_load_explicit(&end->out->read, memory_order_acquire);
    return fits(end, entry_bytes(frame_size));
}

static void post(struct ring_end *end, const struct iovec *parts, size_t count, size_t size) {
    const struct entry_header entry = {(uint16_t)size, lap_of(end->written), end->packets_sent};
    uint32_t position = end->written + sizeof entry;
    for (size_t i = 0; i < count; position += (uint32_t)parts[i++].iov_len)
        copy_in(end->out, position, parts[i].iov_base, parts[i].iov_len);
    /* Releases the frame to ring_peek(). It is sequentially consistent, to pair with the store in
     * ring_stop_polling(): either the reader sees the entry, or the writer sees that it sleeps. */
    atomic_store(entry_at(end->out, end->written), entry);
    end->written += entry_bytes(size);
}

/* Whoever finds the reader asleep must send it a packet. Later frames can then go by ring. */
static bool must_wake_reader(struct ring *ring) {
    uint32_t state = atomic_load(&ring->reader_state);
    return state == READER_ASLEEP &&
           atomic_compare_exchange_strong(&ring->reader_state, &state, READER_AWAKE);
}

bool ring_send_packet(struct ring_end *end, int socket, const struct iovec *parts, size_t count,
                      int descriptor) {
    const bool wakes = end->out && must_wake_reader(end->out);
    if (!packet_send_as(socket, parts, count, descriptor, end->first_sender)) {
        if (wakes) atomic_store(&end->out->reader_state, READER_ASLEEP);
        return false;
    }
    end->first_sender = 0;
    end->packets_sent++;
    if (end->out) atomic_store(&end->out->packets, end->packets_sent);
    return true;
}

bool ring_send(struct ring_end *end, int socket, const struct iovec *parts, size_t count) {
    const size_t size = parts_size(parts, count);
    if (!end->out || atomic_load(&end->out->reader_state) != READER_AWAKE || !has_space(end, size))
        return ring_send_packet(end, socket, parts, count, -1);
    post(end, parts, count, size);
    /* A socket that refuses the doorbell is full or closed, and so readable already. */
    if (must_wake_reader(end->out)) packet_send(socket, &(struct iovec){"", DOORBELL_BYTES}, 1, -1);
    return true;
}

/* Taking */

enum ring_status ring_peek(const struct ring_end *end, size_t *size) {
    if (!end->in) return RING_EMPTY;
    const struct entry_header entry = atomic_load(entry_at(end->in, end->read));
    if (!entry.size || entry.lap != lap_of(end->read)) return RING_EMPTY;
    *size = entry.size;
    if (*size < FRAME_PREFIX_BYTES || *size > RING_MAX_FRAME) return RING_CORRUPT;
    const int32_t packets_ahead = (int32_t)(entry.packets_before - end->packets_taken);
    return packets_ahead > 0 ? RING_EMPTY : packets_ahead == 0 ? RING_READY : RING_CORRUPT;
}

void ring_take(struct ring_end *end, void *to, size_t size) {
    copy_out(end->in, end->read + sizeof(struct entry_header), to, size);
    /* An entry may start on any of these lines in the next lap, and a frame could pass for one. */
    for (uint32_t line = RING_LINE_BYTES; line < entry_bytes(size); line += RING_LINE_BYTES)
        atomic_store_explicit(entry_at(end->in, end->read + line), (struct entry_header){0},
                              memory_order_relaxed);
    end->read += entry_bytes(size);
    /* Pairs with the acquire in has_space(), so the writer reuses only what has been copied. */
    atomic_store_explicit(&end->in->read, end->read, memory_order_release);
    ring_prefetch(end);
}

bool ring_has_packet(const struct ring_end *end) {
    return end->in && (int32_t)(atomic_load(&end->in->packets) - end->packets_taken) > 0;
}

void ring_start_polling(struct ring_end *end) {
    if (end->in && atomic_load(&end->in->reader_state) != READER_AWAKE)
        atomic_store(&end->in->reader_state, READER_AWAKE);
}

bool ring_stop_polling(struct ring_end *end) {
    if (end->in) atomic_store(&end->in->reader_state, READER_ASLEEP);
    return ring_peek(end, &(size_t){0}) == RING_EMPTY;
}
