/* Faulting new memory in, so that each huge page falls to one thread. Threads that write side by
 * side meet in one fault instead, where Linux clears a huge page for each of them, and keeps one.
 */
#pragma once

#include "proto/util/base.h"

enum { HUGE_PAGE_BYTES = 2 * MIB };

/* It has no pages if its memory is NULL. */
struct page_span {
    void *memory;
    uint64_t bytes;
};

/* The huge pages that each has a part of, added up. */
uint64_t spans_page_count(const struct page_span *spans, unsigned count);

/* In those of them from `first` to `end`, writes to a byte in every `step`, and changes none. */
void spans_touch(const struct page_span *spans, uint64_t first, uint64_t end, uint64_t step);
