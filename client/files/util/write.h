/* Writing all of some bytes to a file. */
#pragma once

#include <errno.h>
#include <stdbool.h>
#include <stdio.h>
#include <unistd.h>

#include "proto/util/base.h"

/* Returns false with errno set. */
static inline bool write_all(int fd, const char *data, uint64_t bytes) {
    while (bytes) {
        /* In chunks, as a signal's handler runs only once a write to a file has ended. */
        const ssize_t written = write(fd, data, MIN(bytes, 16 * MIB));
        if (written < 0 && errno == EINTR) continue;
        if (written < 0) return false;
        data += written;
        bytes -= (uint64_t)written;
    }
    return true;
}

/* The same for a stream. data may be NULL if there are no bytes. */
static inline bool fwrite_all(FILE *to, const void *data, uint64_t bytes) {
    return !bytes || fwrite_unlocked(data, 1, bytes, to) == bytes;
}
