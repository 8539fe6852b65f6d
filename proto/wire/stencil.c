#include "proto/wire/stencil.h"

#include <endian.h>

#include "proto/wire/message.h"

_Static_assert(sizeof(void *) == sizeof(uint64_t), "a hole takes a pointer or a number");

/* Whether some of the field's value lies behind a pointer, other than as one submessage. */
static bool lies_elsewhere(const ProtobufCFieldDescriptor *field, const void *member) {
    if (field->label == PROTOBUF_C_LABEL_REPEATED) return true;
    if (field->type == PROTOBUF_C_TYPE_BYTES) return ((const ProtobufCBinaryData *)member)->len;
    if (field->type != PROTOBUF_C_TYPE_STRING) return false;
    const char *text = *(const char *const *)member;
    return text && text != field->default_value;
}

static bool cut(struct stencil *stencil, const ProtobufCMessage *message, const uint8_t *head,
                size_t size) {
    const ProtobufCMessage *parts[STENCIL_MAX_PARTS] = {message};
    for (size_t i = 0, part_count = 1, hole_count = 0, used = 0; i < part_count; i++) {
        const ProtobufCMessage *part = parts[i];
        struct stencil_part *kept = &stencil->parts[i];
        *kept = (struct stencil_part){.size = (uint16_t)part->descriptor->sizeof_message};
        if (used + kept->size > sizeof stencil->structs || part->n_unknown_fields) return false;
        memcpy(stencil->structs + used, part, kept->size);
        used += kept->size;
        FOR_EACH_FIELD (field, part) {
            const void *member = message_member(part, field);
            if (member && lies_elsewhere(field, member)) return false;
            const ProtobufCMessage *const *child = NULL;
            const bool has_child = message_children(part, field, &child);
            const size_t place = message_place_of_number(part, field, head, size);
            if (!has_child && !place) continue;
            if (hole_count == STENCIL_MAX_HOLES || part_count + has_child > STENCIL_MAX_PARTS)
                return false;
            stencil->holes[hole_count++] =
                (struct stencil_hole){(uint16_t)field->offset, (uint16_t)place};
            kept->hole_count++;
            if (has_child) parts[part_count++] = *child;
        }
    }
    memcpy(stencil->head, head, size);
    return true;
}

/* Gives whether the holes were all that differed. A pointer is followed only once its part has been
 * found to be the same, since a oneof may hold a number in its place. */
static bool fill(struct stencil *stencil, const ProtobufCMessage *message, uint8_t *head) {
    const uint8_t *parts[STENCIL_MAX_PARTS];
    parts[0] = (const uint8_t *)message;
    const struct stencil_hole *hole = stencil->holes;
    uint8_t *kept = stencil->structs;
    memcpy(head, stencil->head, stencil->head_size);
    for (size_t i = 0, part_count = 1; i < part_count; kept += stencil->parts[i++].size) {
        if (!parts[i]) return false;
        for (unsigned left = stencil->parts[i].hole_count; left; left--, hole++) {
            uint64_t value;
            memcpy(&value, parts[i] + hole->in_part, sizeof value);
            memcpy(kept + hole->in_part, &value, sizeof value);
            const uint64_t packed = htole64(value);
            if (hole->in_head) memcpy(head + hole->in_head, &packed, sizeof packed);
            else memcpy(&parts[part_count++], &value, sizeof value);
        }
        if (memcmp(kept, parts[i], stencil->parts[i].size) != 0) return false;
    }
    return true;
}

size_t stencils_write_head(struct stencils *stencils, const ProtobufCMessage *message,
                           uint8_t *to) {
    struct stencil *stencil;
    for (stencil = stencils->all; stencil < stencils->all + STENCILS; stencil++)
        if (stencil->head_size && fill(stencil, message, to)) return stencil->head_size;
    const size_t size = frame_write_head(message, to);
    stencil = &stencils->all[stencils->packed_count++ % STENCILS];
    stencil->head_size = size <= STENCIL_MAX_HEAD && cut(stencil, message, to, size) ? size : 0;
    return size;
}
