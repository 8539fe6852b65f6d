/* Frames: a 4-byte little-endian length, a protobuf message of that length, then a payload. */
#pragma once

#include <sys/uio.h>
#include <uniqd/types.h>

#include "proto/uniqd.pb-c.h"
#include "proto/util/base.h"

enum {
    FRAME_PREFIX_BYTES = 4,
    FRAME_MAX_MESSAGE = 48 * KIB, /* two of the widest records, and the longest expression */
    FRAME_MAX_CONTENT = FRAME_MAX_MESSAGE - 256, /* what fits beside a request's id and token */
    FRAME_MAX_HEAD = FRAME_PREFIX_BYTES + FRAME_MAX_MESSAGE,
    /* A SEQPACKET message must fit the socket's send buffer, 208 KiB by default. */
    LOCAL_MAX_PAYLOAD = 128 * KIB,
    LOCAL_MAX_FRAME = FRAME_MAX_HEAD + LOCAL_MAX_PAYLOAD,
    NNG_MAX_PAYLOAD = MIB,
    NNG_MAX_FRAME = FRAME_MAX_HEAD + NNG_MAX_PAYLOAD,
};

/* The bytes that come before the payload. */
size_t frame_head_size(const ProtobufCMessage *message);
/* Gives that size. */
size_t frame_write_head(const ProtobufCMessage *message, uint8_t *to);

/* What a frame's prefix announces. */
size_t frame_message_size(const uint8_t prefix[FRAME_PREFIX_BYTES]);

/* A frame on its way out is a list of parts. Both give their total size. */
size_t parts_size(const struct iovec *parts, size_t count);
size_t parts_join(const struct iovec *parts, size_t count, uint8_t *to);

struct frame {
    ProtobufCMessage *message; /* from the allocator */
    uint8_t *payload;          /* inside the bytes that were read */
    size_t payload_size;
};

/* The memory that is enough to unpack a frame's message, if that is a valid request. */
size_t frame_unpacking_budget(const uint8_t *bytes, size_t size);

/* A NULL allocator is malloc(); then free the message with protobuf_c_message_free_unpacked(). */
uniqd_status frame_read(const ProtobufCMessageDescriptor *expected, ProtobufCAllocator *allocator,
                        uint8_t *bytes, size_t size, struct frame *out, uniqd_error *err);
