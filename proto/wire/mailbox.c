#include "proto/wire/mailbox.h"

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

static uint32_t room_for(size_t frame_size) {
    return (uint32_t)round_up(sizeof(struct letter) + frame_size, MAILBOX_LINE_BYTES);
}

static _Atomic struct letter *letter_at(struct ring *ring, uint32_t position) {
    return (void *)(ring->bytes + position % MAILBOX_RING_BYTES);
}

static uint16_t lap_of(uint32_t position) { return (uint16_t)(position / MAILBOX_RING_BYTES); }

static void copy_in(struct ring *ring, uint32_t position, const void *from, size_t size) {
    const size_t start = position % MAILBOX_RING_BYTES;
    const size_t first = MIN(size, MAILBOX_RING_BYTES - start);
    if (first) memcpy(ring->bytes + start, from, first);
    if (first < size) memcpy(ring->bytes, (const char *)from + first, size - first);
}

static void copy_out(const struct ring *ring, uint32_t position, void *to, size_t size) {
    const size_t start = position % MAILBOX_RING_BYTES;
    const size_t first = MIN(size, MAILBOX_RING_BYTES - start);
    memcpy(to, ring->bytes + start, first);
    if (first < size) memcpy((char *)to + first, ring->bytes, size - first);
}

/* Sending */

static bool fits(const struct mailbox_end *end, uint32_t room) {
    return end->written - end->read_by_peer <= MAILBOX_RING_BYTES - room;
}

static bool has_room(struct mailbox_end *end, size_t frame_size) {
    if (frame_size > MAILBOX_MAX_FRAME) return false;
    if (!fits(end, room_for(frame_size)))
        end->read_by_peer = atomic_load_explicit(&end->out->read, memory_order_acquire);
    return fits(end, room_for(frame_size));
}

static void post(struct mailbox_end *end, const struct iovec *parts, size_t count, size_t size) {
    const struct letter letter = {(uint16_t)size, lap_of(end->written), end->packets_sent};
    uint32_t position = end->written + sizeof letter;
    for (size_t i = 0; i < count; position += (uint32_t)parts[i++].iov_len)
        copy_in(end->out, position, parts[i].iov_base, parts[i].iov_len);
    /* Sequentially consistent, like mailbox_rest(): one of the two sees what the other stored. */
    atomic_store(letter_at(end->out, end->written), letter);
    end->written += room_for(size);
}

/* Whoever finds the reader asleep must send it a packet. Later frames can then go by ring. */
static bool must_wake_reader(struct ring *ring) {
    uint32_t state = atomic_load(&ring->reader_state);
    return state == READER_ASLEEP &&
           atomic_compare_exchange_strong(&ring->reader_state, &state, READER_AWAKE);
}

bool mailbox_send_packet(struct mailbox_end *end, int socket, const struct iovec *parts,
                         size_t count, int descriptor) {
    const bool wakes = end->out && must_wake_reader(end->out);
    if (!packet_send(socket, parts, count, descriptor)) {
        if (wakes) atomic_store(&end->out->reader_state, READER_ASLEEP);
        return false;
    }
    end->packets_sent++;
    if (end->out) atomic_store(&end->out->packets, end->packets_sent);
    return true;
}

bool mailbox_send(struct mailbox_end *end, int socket, const struct iovec *parts, size_t count) {
    const size_t size = parts_size(parts, count);
    if (!end->out || atomic_load(&end->out->reader_state) != READER_AWAKE || !has_room(end, size))
        return mailbox_send_packet(end, socket, parts, count, -1);
    post(end, parts, count, size);
    /* A socket that refuses the bell is full or closed, and so readable already. */
    if (must_wake_reader(end->out))
        packet_send(socket, &(struct iovec){"", MAILBOX_BELL_BYTES}, 1, -1);
    return true;
}

/* Taking */

enum mail mailbox_peek(const struct mailbox_end *end, size_t *size) {
    if (!end->in) return NO_MAIL;
    const struct letter letter = atomic_load(letter_at(end->in, end->read));
    if (!letter.size || letter.lap != lap_of(end->read)) return NO_MAIL;
    *size = letter.size;
    if (*size < FRAME_PREFIX_BYTES || *size > MAILBOX_MAX_FRAME) return MAIL_CORRUPT;
    const int32_t packets_ahead = (int32_t)(letter.packets_before - end->packets_taken);
    return packets_ahead > 0 ? NO_MAIL : packets_ahead == 0 ? MAIL_DUE : MAIL_CORRUPT;
}

void mailbox_take(struct mailbox_end *end, void *to, size_t size) {
    copy_out(end->in, end->read + sizeof(struct letter), to, size);
    /* A letter may start on any of these lines in the next lap, and a frame could pass for one. */
    for (uint32_t line = MAILBOX_LINE_BYTES; line < room_for(size); line += MAILBOX_LINE_BYTES)
        atomic_store_explicit(letter_at(end->in, end->read + line), (struct letter){0},
                              memory_order_relaxed);
    end->read += room_for(size);
    atomic_store_explicit(&end->in->read, end->read, memory_order_release);
}

bool mailbox_has_packet(const struct mailbox_end *end) {
    return end->in && (int32_t)(atomic_load(&end->in->packets) - end->packets_taken) > 0;
}

void mailbox_wake(struct mailbox_end *end) {
    if (end->in && atomic_load(&end->in->reader_state) != READER_AWAKE)
        atomic_store(&end->in->reader_state, READER_AWAKE);
}

bool mailbox_rest(struct mailbox_end *end) {
    if (end->in) atomic_store(&end->in->reader_state, READER_ASLEEP);
    return mailbox_peek(end, &(size_t){0}) == NO_MAIL;
}
