/* Faulting new memory in, a huge page to a thread. Threads that write side by side meet in one
 * fault instead, where Linux clears a huge page for each of them, and keeps one. */
#pragma once

#include "kernels/backend/slice.h"
#include "kernels/cpu/pool.h"
#include "proto/util/base.h"

enum { HUGE_PAGE_BYTES = 2 * MIB };

/* None changes a byte, and all accept NULL. Small pages are left to fault when they are used. */
void touch_huge_pages(struct pool *pool, void *memory, uint64_t bytes);
/* Of its first `count` items, as far as they fit. */
void touch_output(struct pool *pool, const struct writer *to, uint64_t count);

/* Small pages too: for memory that is read before it is written, and so would fault twice. */
void touch_all_pages(struct pool *pool, void *memory, uint64_t bytes);
