/* The CPU's part of distinct. */
#pragma once

#include "kernels/cpu/parallel.h"
#include "kernels/passes/key_items.h"

/* What one thread keeps during a pass over keys. */
struct key_worker {
    struct key_pass pass; /* with first indices of its own, if it has counters of its own */
    struct key_stats seen;
    struct position_cursor cursor;
    /* One for each bin, of 1 or 8 bytes. One that wraps adds what it lost to the pass's count. */
    void *counters;
    unsigned counter_size;
};

uint64_t tally_workspace_bytes(const struct engine *engine, const struct key_pass *pass);
void parallel_key_pass(const struct engine *engine, const struct key_pass *pass);

uint64_t sort_workspace_bytes(uint64_t length);
void parallel_sort(const struct engine *engine, const struct sort *sort);
