#include "proto/wire/message.h"

#include "proto/util/error.h"

/* The submessages that one field holds, and how many. */
static size_t children_of(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field,
                          const ProtobufCMessage *const **children) {
    const void *quantifier = (const char *)message + field->quantifier_offset;
    const void *member = (const char *)message + field->offset;
    if (field->type != PROTOBUF_C_TYPE_MESSAGE) return 0;
    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF && *(const uint32_t *)quantifier != field->id)
        return 0;
    *children = (const ProtobufCMessage *const *)member;
    if (field->label != PROTOBUF_C_LABEL_REPEATED) return **children != NULL;
    *children = *(const ProtobufCMessage *const *const *)member;
    return *(const size_t *)quantifier;
}

uniqd_status message_check_known(const ProtobufCMessage *message, uniqd_error *err) {
    const ProtobufCMessageDescriptor *type = message->descriptor;
    if (message->n_unknown_fields)
        return error_set(err, UNIQD_E_PROTOCOL, "uniqd %s does not know field %u of %s",
                         UNIQD_VERSION, message->unknown_fields[0].tag, type->name);
    for (unsigned field = 0; field < type->n_fields; field++) {
        const ProtobufCMessage *const *children = NULL;
        const size_t count = children_of(message, &type->fields[field], &children);
        for (size_t i = 0; i < count; i++) TRY(message_check_known(children[i], err));
    }
    return UNIQD_OK;
}
