#include "proto/wire/message.h"

#include <endian.h>
#include <string.h>

#include "proto/util/error.h"

static bool is_fixed_number(const ProtobufCFieldDescriptor *field) {
    return field->label != PROTOBUF_C_LABEL_REPEATED &&
           (field->type == PROTOBUF_C_TYPE_FIXED64 || field->type == PROTOBUF_C_TYPE_SFIXED64 ||
            field->type == PROTOBUF_C_TYPE_DOUBLE);
}

/* A number that is present is somewhere in the bytes. If it is there just once, that is its place.
 */
size_t message_place_of_number(const ProtobufCMessage *message,
                               const ProtobufCFieldDescriptor *field, const uint8_t *bytes,
                               size_t size) {
    const void *member = is_fixed_number(field) ? message_member(message, field) : NULL;
    if (!member) return 0;
    uint64_t number;
    memcpy(&number, member, sizeof number);
    /* Outside a oneof, protobuf-c leaves out a zero, and a double's -0. */
    const bool is_zero = !(field->type == PROTOBUF_C_TYPE_DOUBLE ? number << 1 : number);
    if (is_zero && !(field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF)) return 0;
    number = htole64(number);
    const uint8_t *first = memmem(bytes, size, &number, sizeof number);
    if (!first) return 0;
    const size_t place = (size_t)(first - bytes);
    return memmem(first + 1, size - place - 1, &number, sizeof number) ? 0 : place;
}

uniqd_status message_check_known(const ProtobufCMessage *message, uniqd_error *err) {
    if (message->n_unknown_fields)
        return error_set(err, UNIQD_E_PROTOCOL, "uniqd %s does not know field %u of %s",
                         UNIQD_VERSION, message->unknown_fields[0].tag, message->descriptor->name);
    FOR_EACH_FIELD (field, message) {
        const ProtobufCMessage *const *children = NULL;
        const size_t count = message_children(message, field, &children);
        for (size_t i = 0; i < count; i++) TRY(message_check_known(children[i], err));
    }
    return UNIQD_OK;
}
