#include "kernels/cpu/chained_scan.h"

#include <limits.h>

#include "kernels/cpu/spin.h"

enum { PENDING, AWAITED, COUNTED /* plus the count */ };

void chain_publish(struct chain *chain, uint64_t chunk, uint32_t count, uint64_t last) {
    chain[chunk].last = last;
    /* Publishes `last`; pairs with the loads of the state in await_count(). */
    if (atomic_exchange(&chain[chunk].state, COUNTED + count) == AWAITED)
        wake_sleepers(&chain[chunk].state, INT_MAX);
}

static uint32_t await_count(atomic_uint *state) {
    unsigned expected = PENDING;
    if (!spin_while(state, PENDING)) atomic_compare_exchange_strong(state, &expected, AWAITED);
    while (*state == AWAITED) sleep_while(state, AWAITED);
    return *state - COUNTED;
}

void chain_advance(struct chain *chain, struct chain_cursor *cursor, uint64_t chunk) {
    for (; cursor->chunk < chunk; cursor->chunk++) {
        const uint32_t count = await_count(&chain[cursor->chunk].state);
        cursor->offset += count;
        if (count) cursor->last = chain[cursor->chunk].last;
    }
}
