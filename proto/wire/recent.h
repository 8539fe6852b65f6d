/* The latest short messages from one sender, kept unpacked.
 *
 * A sender mostly repeats a few messages with other numbers in them. Such a message is not unpacked
 * again: its 64-bit numbers of fixed width are put in the place of the earlier one's.
 */
#pragma once

#include <stdalign.h>

#include "proto/wire/frame.h"

enum {
    RECENT_MESSAGES = 4,
    RECENT_MAX_HEAD = 256,
    RECENT_MAX_NUMBERS = 24,
    RECENT_MAX_UNPACKED = 1536,
};

struct recent_message {
    size_t head_size; /* 0 if there is none */
    ProtobufCMessage *message;
    unsigned number_count;
    struct recent_number {
        uint16_t in_head, in_unpacked;
    } numbers[RECENT_MAX_NUMBERS];
    uint8_t head[RECENT_MAX_HEAD];
    alignas(max_align_t) uint8_t unpacked[RECENT_MAX_UNPACKED];
};

/* It starts zeroed, and must not be moved. */
struct recent {
    unsigned unpacked_count; /* each takes the place of the oldest */
    struct recent_message messages[RECENT_MESSAGES];
};

/* Reads a frame whose message is short and passes message_check_known(); for any other it gives
 * false. The message must be of the same type each time, and lasts until the next call. */
bool recent_read(struct recent *recent, const ProtobufCMessageDescriptor *expected, uint8_t *bytes,
                 size_t size, struct frame *out);

static inline bool recent_holds(const struct recent *recent, const ProtobufCMessage *message) {
    return (uintptr_t)message - (uintptr_t)recent < sizeof *recent;
}
