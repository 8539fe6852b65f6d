/* A growing buffer that spills to a temporary file past its budget. */
#pragma once

#include "client/files/util/memory.h"

enum { SPILL_BUDGET = 128 << 20, SPILL_STEP = 64 << 10 };

/* Starts zeroed but for its budget. */
struct spill {
    uint64_t budget;
    struct mapping buffer;
    uint64_t used;    /* of the buffer */
    uint64_t written; /* to the file, which exists once this is not 0 */
    int fd;
};

/* Leaves at least SPILL_STEP bytes free in the buffer. */
uniqd_status spill_reserve(struct spill *spill, uniqd_error *err);

uniqd_status spill_add(struct spill *spill, const char *bytes, uint64_t count, uniqd_error *err);

static inline uint64_t spill_bytes(const struct spill *spill) {
    return spill->written + spill->used;
}

/* Hands over all the bytes as writable memory, which may be longer than they are. */
uniqd_status spill_finish(struct spill *spill, struct mapping *out, uniqd_error *err);

/* Leaves it ready for use. */
void spill_release(struct spill *spill);
