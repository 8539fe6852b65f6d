/* Fixed-layout frames for plain jobs and their results, which cost far less to read than protobuf.
 *
 * A job is plain if its arrays are packed numbers with no name or children. With one array and no
 * options it fills one cache line of a ring, as does its result. docs/protocol.md gives the
 * layouts.
 */
#pragma once

#include "proto/wire/codec.h"
#include "proto/wire/frame.h"

/* In place of a frame's length, which is never so large. */
#define PLAIN_MARKER UINT32_MAX

static inline bool frame_is_plain(const uint8_t *bytes, size_t size) {
    return size >= FRAME_PREFIX_BYTES && frame_message_size(bytes) == PLAIN_MARKER;
}

/* Writes what comes before the payload of a valid job, at most FRAME_MAX_HEAD bytes, and gives its
 * size; or 0 if the job is not plain. */
size_t plain_job_write(const uniqd_job *job, uint64_t id, uint8_t *to);
/* Checks a plain frame's size, and finds its payload. The frame has no message. */
uniqd_status plain_job_open(uint8_t *bytes, size_t size, uint64_t *id, struct frame *out,
                            uniqd_error *err);
/* Like job_decode(), for bytes that plain_job_open() has passed. */
uniqd_status plain_job_decode(const uint8_t *bytes, uniqd_job *out, struct allocations **parts,
                              uniqd_error *err);

enum { PLAIN_MAX_RESULT = 144 };

/* The reply to a plain job that has succeeded. */
size_t plain_result_write(const uniqd_result *result, uint64_t id, uint8_t *to);

struct result_reply {
    Uniqd__Reply reply;
    Uniqd__Result result;
};

/* Gives the frame that a protobuf reply would have given, with its message in *storage. */
uniqd_status plain_result_read(uint8_t *bytes, size_t size, struct result_reply *storage,
                               struct frame *out, uniqd_error *err);
