#include "proto/util/page_spans.h"

/* Of its first huge page, before it starts. */
static uint64_t skipped_bytes(const struct page_span *span) {
    return (uintptr_t)span->memory % HUGE_PAGE_BYTES;
}

static uint64_t page_count(const struct page_span *span) {
    if (!span->memory || !span->bytes) return 0;
    return divide_up(skipped_bytes(span) + span->bytes, HUGE_PAGE_BYTES);
}

uint64_t spans_page_count(const struct page_span *spans, unsigned count) {
    uint64_t pages = 0;
    for (unsigned i = 0; i < count; i++) pages += page_count(&spans[i]);
    return pages;
}

static void touch_page(const struct page_span *span, uint64_t page, uint64_t step) {
    const uint64_t skipped = skipped_bytes(span);
    const uint64_t end = MIN((page + 1) * HUGE_PAGE_BYTES - skipped, span->bytes);
    for (uint64_t at = page ? page * HUGE_PAGE_BYTES - skipped : 0; at < end; at += step)
        __atomic_fetch_add((volatile char *)span->memory + at, 0, __ATOMIC_RELAXED);
}

void spans_touch(const struct page_span *spans, uint64_t first, uint64_t end, uint64_t step) {
    for (uint64_t page = first, left = end - first; left; left--, page++) {
        for (; page >= page_count(spans); spans++) page -= page_count(spans);
        touch_page(spans, page, step);
    }
}
