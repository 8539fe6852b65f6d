/* Host copies of small arrays that are resident on a GPU, which the CPU reads while other programs
 * keep that GPU busy. They are in the CPU's cache, and charged to the array's user.
 *
 * Only the holder of a read lock on the array loads or uses its copy, and a writer drops it before
 * giving up its lock. So no reader sees an old one.
 */
#pragma once

#include "daemon/memory/cache.h"

/* Whether it has one, or a reader on the CPU would load one. */
bool host_copy_serves(const struct buffer *buffer);

/* Starts to load one, if that is called for and the user has the memory. */
void host_copy_load(struct buffer *buffer);

static inline void host_copy_drop(struct buffer *buffer) {
    if (buffer->host_copy) copy_evict(buffer->host_copy);
}
