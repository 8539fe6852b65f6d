#include "kernels/cuda/spares.h"

#include <stddef.h>

enum { ANY_SIZE = 0 };

void *spares_take(struct spares *spares, uint64_t bytes) {
    void *memory = NULL;
    pthread_mutex_lock(&spares->lock);
    for (struct spare *spare = spares->all; !memory && spare < spares->all + MAX_SPARES; spare++) {
        if (bytes != ANY_SIZE && spare->bytes != bytes) continue;
        memory = spare->memory;
        *spare = (struct spare){0};
    }
    pthread_mutex_unlock(&spares->lock);
    return memory;
}

void *spares_take_any(struct spares *spares) { return spares_take(spares, ANY_SIZE); }

void *spares_keep(struct spares *spares, void *memory, uint64_t bytes) {
    if (bytes > MAX_SPARE_BYTES) return memory;
    pthread_mutex_lock(&spares->lock);
    struct spare *spare = &spares->all[spares->oldest++ % MAX_SPARES];
    void *displaced = spare->memory;
    *spare = (struct spare){memory, bytes};
    pthread_mutex_unlock(&spares->lock);
    return displaced;
}
