#include "proto/wire/recent.h"

#include <endian.h>

#include "proto/wire/arena.h"
#include "proto/wire/message.h"

static void note_numbers(struct recent_message *kept, const ProtobufCMessage *message) {
    const size_t start = (size_t)((const uint8_t *)message - kept->unpacked);
    FOR_EACH_FIELD (field, message) {
        const size_t place = message_place_of_number(message, field, kept->head, kept->head_size);
        if (place && kept->number_count < RECENT_MAX_NUMBERS)
            kept->numbers[kept->number_count++] =
                (struct recent_number){(uint16_t)place, (uint16_t)(start + field->offset)};
        const ProtobufCMessage *const *children = NULL;
        const size_t count = message_children(message, field, &children);
        for (size_t i = 0; i < count; i++) note_numbers(kept, children[i]);
    }
}

static bool keep(struct recent_message *kept, const ProtobufCMessageDescriptor *expected,
                 uint8_t *head, size_t head_size) {
    struct arena arena = {kept->unpacked, sizeof kept->unpacked};
    ProtobufCAllocator allocator = arena_allocator(&arena);
    struct frame frame;
    kept->head_size = kept->number_count = 0;
    if (frame_read(expected, &allocator, head, head_size, &frame, NULL) != UNIQD_OK ||
        message_check_known(frame.message, NULL) != UNIQD_OK)
        return false;
    kept->message = frame.message;
    kept->head_size = head_size;
    memcpy(kept->head, head, head_size);
    note_numbers(kept, kept->message);
    return true;
}

/* Gives whether its numbers were all that differed. Either way, the head and the message agree. */
static bool take_numbers(struct recent_message *kept, const uint8_t *head) {
    for (unsigned i = 0; i < kept->number_count; i++) {
        const struct recent_number place = kept->numbers[i];
        uint64_t number;
        memcpy(&number, head + place.in_head, sizeof number);
        memcpy(kept->head + place.in_head, &number, sizeof number);
        number = le64toh(number);
        memcpy(kept->unpacked + place.in_unpacked, &number, sizeof number);
    }
    return memcmp(kept->head, head, kept->head_size) == 0;
}

static ProtobufCMessage *message_of(struct recent *recent,
                                    const ProtobufCMessageDescriptor *expected, uint8_t *head,
                                    size_t head_size) {
    struct recent_message *kept;
    for (kept = recent->messages; kept < recent->messages + RECENT_MESSAGES; kept++)
        if (kept->head_size == head_size && take_numbers(kept, head)) return kept->message;
    kept = &recent->messages[recent->unpacked_count++ % RECENT_MESSAGES];
    return keep(kept, expected, head, head_size) ? kept->message : NULL;
}

bool recent_read(struct recent *recent, const ProtobufCMessageDescriptor *expected, uint8_t *bytes,
                 size_t size, struct frame *out) {
    if (size < FRAME_PREFIX_BYTES) return false;
    const size_t head_size = FRAME_PREFIX_BYTES + frame_message_size(bytes);
    if (head_size > MIN(size, RECENT_MAX_HEAD)) return false;
    *out = (struct frame){message_of(recent, expected, bytes, head_size), bytes + head_size,
                          size - head_size};
    return out->message != NULL;
}
