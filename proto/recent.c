#include "proto/recent.h"

#include <endian.h>

#include "proto/arena.h"
#include "proto/codec.h"

enum { NUMBER_BYTES = sizeof(uint64_t) };

/* A number that is present was read from somewhere in the head. So if its bytes are there just
 * once, that is its place. Any other stays a part of what must be the same. */
static void note_number(struct recent_message *kept, const uint8_t *member) {
    uint64_t number;
    memcpy(&number, member, sizeof number);
    number = htole64(number);
    const uint8_t *end = kept->head + kept->head_size;
    const uint8_t *place = memmem(kept->head, kept->head_size, &number, sizeof number);
    if (!place || memmem(place + 1, (size_t)(end - place - 1), &number, sizeof number)) return;
    if (kept->number_count == RECENT_MAX_NUMBERS) return;
    kept->numbers[kept->number_count++] =
        (struct recent_number){(uint16_t)(place - kept->head), (uint16_t)(member - kept->unpacked)};
}

static bool has_number(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field) {
    const bool is_fixed = field->type == PROTOBUF_C_TYPE_FIXED64 ||
                          field->type == PROTOBUF_C_TYPE_SFIXED64 ||
                          field->type == PROTOBUF_C_TYPE_DOUBLE;
    if (!is_fixed || field->label == PROTOBUF_C_LABEL_REPEATED) return false;
    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF) return message_has_chosen(message, field);
    return memcmp((const char *)message + field->offset, &(uint64_t){0}, NUMBER_BYTES) != 0;
}

static void note_numbers(struct recent_message *kept, const ProtobufCMessage *message) {
    const ProtobufCFieldDescriptor *fields = message->descriptor->fields;
    for (const ProtobufCFieldDescriptor *field = fields;
         field < fields + message->descriptor->n_fields; field++) {
        if (has_number(message, field)) note_number(kept, (const uint8_t *)message + field->offset);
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
