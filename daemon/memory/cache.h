/* Each device's LRU cache: GPU copies and hash tables of named arrays' members, and host copies of
 * resident arrays.
 *
 * A copy is charged to the user who asked for it first. A job refers to its buffer, so eviction
 * takes effect after that job's last slice.
 */
#pragma once

#include "daemon/memory/buffer.h"

struct copy_waiter {
    LIST_ENTRY(copy_waiter) link;
    void (*wake)(struct copy_waiter *waiter); /* once the load has ended, well or not */
};

struct copy {
    struct buffer *buffer;
    struct copy **slot; /* its owner's pointer to it, which eviction clears */
    TAILQ_ENTRY(copy) by_use;
    uint64_t used_us;
    bool is_loading, is_evicted;
    bool is_filled; /* a hash table that is known to have all its keys */
    LIST_HEAD(, copy_waiter) waiters;
};

/* Takes over the buffer, even if it fails and gives NULL. The copy is loading until
 * copy_end_load(), which wakes its waiters, and until then eviction does not free it. */
struct copy *cache_insert(struct buffer *buffer, struct copy **slot);
void copy_end_load(struct copy *copy);
/* Gives a reference to a loaded copy's buffer. */
struct buffer *copy_use(struct copy *copy);
/* Gives up what copy_use() gave. */
void copy_end_use(struct buffer *buffer);
void copy_evict(struct copy *copy);

/* Evicts unused copies until the charge fits, and none if that would not do. With may_wait it goes
 * on to those in use, whose memory comes back later. Gives whether it fits now. */
bool cache_evict_for(struct device *device, struct charge wanted, bool may_wait);
/* Evicts the unused copies that were last used by then, and gives whether there were any. */
bool cache_evict_unused(struct device *device, uint64_t by_us);
/* Evicts the least recently used that is unused, of that user's or with NULL of anyone's. */
bool cache_evict_one(struct device *device, const struct user *user);
void cache_clear(struct device *device);
