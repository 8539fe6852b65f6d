/* A chain is a futex word for each chunk. */
#include "kernels/cpu/chain.h"

#include <limits.h>
#include <linux/futex.h>
#include <stdlib.h>
#include <sys/syscall.h>
#include <unistd.h>

#include "kernels/cpu/spin.h"

enum { PENDING, AWAITED, COUNTED /* plus the count */ };

struct chain {
    atomic_uint state;
};

struct chain *chain_new(uint64_t chunks) {
    return calloc(chunks, sizeof(struct chain));
}

void chain_free(struct chain *chain) { free(chain); }

static void publish(atomic_uint *state, uint32_t count) {
    if (atomic_exchange(state, COUNTED + count) == AWAITED)
        syscall(SYS_futex, state, FUTEX_WAKE_PRIVATE, INT_MAX);
}

static uint32_t await_count(atomic_uint *state) {
    unsigned expected = PENDING;
    if (!spin_while(state, PENDING)) atomic_compare_exchange_strong(state, &expected, AWAITED);
    while (*state == AWAITED) syscall(SYS_futex, state, FUTEX_WAIT_PRIVATE, AWAITED, NULL);
    return *state - COUNTED;
}

uint64_t chain_offset(struct chain *chain, struct chain_cursor *cursor, uint64_t chunk,
                      uint32_t count) {
    publish(&chain[chunk].state, count);
    for (; cursor->chunk < chunk; cursor->chunk++)
        cursor->offset += await_count(&chain[cursor->chunk].state);
    return cursor->offset;
}
