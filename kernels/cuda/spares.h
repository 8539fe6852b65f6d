/* The last few small blocks that a card was given back, for the next job that wants the same sizes.
 * The driver makes an allocation wait for another thread's frees. */
#pragma once

#include <pthread.h>
#include <stdint.h>

enum { MAX_SPARES = 16, MAX_SPARE_BYTES = 1 << 20 };

struct spares {
    pthread_mutex_t lock;
    unsigned oldest;
    struct spare {
        void *memory;
        uint64_t bytes;
    } all[MAX_SPARES];
};

/* NULL if it has none of that size. */
void *spares_take(struct spares *spares, uint64_t bytes);
/* Gives what is to be freed instead: that block, an older one, or NULL. */
void *spares_keep(struct spares *spares, void *memory, uint64_t bytes);
/* NULL once it is empty. */
void *spares_take_any(struct spares *spares);
