/* Looking into any protobuf-c message by its descriptor. */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <uniqd/types.h>

// NOLINTBEGIN(bugprone-macro-parentheses): field is the name of a new variable
#define FOR_EACH_FIELD(field, message)                                                             \
    for (const ProtobufCFieldDescriptor *field = (message)->descriptor->fields;                    \
         field < (message)->descriptor->fields + (message)->descriptor->n_fields; field++)
// NOLINTEND(bugprone-macro-parentheses)

/* Where the field's value is. NULL for an empty list, or if its oneof holds another. */
static inline const void *message_member(const ProtobufCMessage *message,
                                         const ProtobufCFieldDescriptor *field) {
    const void *quantifier = (const char *)message + field->quantifier_offset;
    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF && *(const uint32_t *)quantifier != field->id)
        return NULL;
    if (field->label == PROTOBUF_C_LABEL_REPEATED && !*(const size_t *)quantifier) return NULL;
    return (const char *)message + field->offset;
}

/* The submessages that one field holds, and how many. */
static inline size_t message_children(const ProtobufCMessage *message,
                                      const ProtobufCFieldDescriptor *field,
                                      const ProtobufCMessage *const **children) {
    if (field->type != PROTOBUF_C_TYPE_MESSAGE || !(*children = message_member(message, field)))
        return 0;
    if (field->label != PROTOBUF_C_LABEL_REPEATED) return **children != NULL;
    *children = *(const ProtobufCMessage *const *const *)*children;
    return *(const size_t *)((const char *)message + field->quantifier_offset);
}

/* Where in the bytes that a message was packed to or unpacked from a field's value lies, if it is a
 * 64-bit number of fixed width. 0 if it is not, is absent, or cannot be told from other bytes. */
size_t message_place_of_number(const ProtobufCMessage *message,
                               const ProtobufCFieldDescriptor *field, const uint8_t *bytes,
                               size_t size);

/* Ignoring a newer client's option would give a wrong answer, so a field that this build does not
 * know is an error, at any depth. */
uniqd_status message_check_known(const ProtobufCMessage *message, uniqd_error *err);
