/* Faulting new memory in before a pass writes it, on the pool's threads. */
#pragma once

#include "kernels/backend/slice.h"
#include "kernels/cpu/pool.h"
#include "proto/util/page_spans.h"

/* Of memory that may not all be used, the most that is touched in one go. */
enum { MAX_TOUCHED_BYTES = 64 * MIB };

/* None changes a byte, and all accept NULL. Small pages are left to fault when they are used. */
void touch_huge_pages(struct pool *pool, void *memory, uint64_t bytes);
/* All at the same time, however short. */
void touch_spans(struct pool *pool, const struct page_span *spans, unsigned count);
/* Of its first `count` items, as far as they fit. */
void touch_output(struct pool *pool, const struct writer *to, uint64_t count);

/* Small pages too: for memory that is read before it is written, and so would fault twice. */
void touch_all_pages(struct pool *pool, void *memory, uint64_t bytes);
