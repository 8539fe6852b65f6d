#include "proto/wire/frame.h"

#include <endian.h>
#include <errno.h>
#include <string.h>

#include "proto/util/error.h"

size_t frame_head_size(const ProtobufCMessage *message) {
    return FRAME_PREFIX_BYTES + protobuf_c_message_get_packed_size(message);
}

size_t frame_write_head(const ProtobufCMessage *message, uint8_t *to) {
    const size_t size = protobuf_c_message_pack(message, to + FRAME_PREFIX_BYTES);
    const uint32_t prefix = htole32((uint32_t)size);
    memcpy(to, &prefix, sizeof prefix);
    return FRAME_PREFIX_BYTES + size;
}

size_t frame_message_size(const uint8_t prefix[FRAME_PREFIX_BYTES]) {
    uint32_t size;
    memcpy(&size, prefix, sizeof size);
    return le32toh(size);
}

size_t parts_size(const struct iovec *parts, size_t count) {
    size_t size = 0;
    for (size_t i = 0; i < count; i++) size += parts[i].iov_len;
    return size;
}

size_t parts_join(const struct iovec *parts, size_t count, uint8_t *to) {
    size_t size = 0;
    for (size_t i = 0; i < count; size += parts[i++].iov_len)
        if (parts[i].iov_len) memcpy(to + size, parts[i].iov_base, parts[i].iov_len);
    return size;
}

size_t frame_unpacking_budget(const uint8_t *bytes, size_t size) {
    /* The worst is a list of children of 4 bytes, each of which takes protobuf-c up to 168. */
    enum { GROWTH = 48 };
    if (size < FRAME_PREFIX_BYTES) return 0;
    return GROWTH * MIN(frame_message_size(bytes), FRAME_MAX_MESSAGE);
}

uniqd_status frame_read(const ProtobufCMessageDescriptor *expected, ProtobufCAllocator *allocator,
                        uint8_t *bytes, size_t size, struct frame *out, uniqd_error *err) {
    if (size < FRAME_PREFIX_BYTES)
        return error_set(err, UNIQD_E_PROTOCOL,
                         "truncated frame: %zu bytes cannot hold its 4-byte length", size);
    const size_t message_size = frame_message_size(bytes);
    const size_t rest = size - FRAME_PREFIX_BYTES;
    if (message_size > FRAME_MAX_MESSAGE)
        return error_set(err, UNIQD_E_LIMIT,
                         "the frame announces a message of %zu bytes; the limit is %d",
                         message_size, FRAME_MAX_MESSAGE);
    if (message_size > rest)
        return error_set(err, UNIQD_E_PROTOCOL,
                         "truncated frame: it announces a message of %zu bytes, but %zu follow",
                         message_size, rest);
    uint8_t *packed = bytes + FRAME_PREFIX_BYTES;
    errno = 0; /* protobuf-c gives no reason, but malloc() does */
    ProtobufCMessage *message =
        protobuf_c_message_unpack(expected, allocator, message_size, packed);
    if (!message && errno == ENOMEM)
        return error_set(err, UNIQD_E_NOMEM, "no memory to read a %s", expected->name);
    if (!message)
        return error_set(err, UNIQD_E_PROTOCOL, "malformed frame: it holds no valid %s",
                         expected->name);
    *out = (struct frame){message, packed + message_size, rest - message_size};
    return UNIQD_OK;
}
