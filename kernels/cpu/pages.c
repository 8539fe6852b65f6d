#include "kernels/cpu/pages.h"

enum { SMALL_PAGE_BYTES = 4 * KIB };

struct pages {
    const struct page_span *spans;
    uint64_t step;
};

/* Of its first huge page, before it starts. */
static uint64_t skipped_bytes(const struct page_span *span) {
    return (uintptr_t)span->memory % HUGE_PAGE_BYTES;
}

static uint64_t page_count(const struct page_span *span) {
    if (!span->memory || !span->bytes) return 0;
    return divide_up(skipped_bytes(span) + span->bytes, HUGE_PAGE_BYTES);
}

static void touch_huge_page(void *context, uint64_t page, unsigned thread) {
    const struct pages *all = context;
    const struct page_span *span = all->spans;
    for (; page >= page_count(span); span++) page -= page_count(span);
    const uint64_t skipped = skipped_bytes(span);
    const uint64_t end = MIN((page + 1) * HUGE_PAGE_BYTES - skipped, span->bytes);
    for (uint64_t at = page ? page * HUGE_PAGE_BYTES - skipped : 0; at < end; at += all->step)
        __atomic_fetch_add((volatile char *)span->memory + at, 0, __ATOMIC_RELAXED);
}

static void touch_each(struct pool *pool, struct pages all, unsigned span_count) {
    uint64_t count = 0;
    for (unsigned i = 0; i < span_count; i++) count += page_count(&all.spans[i]);
    if (count) pool_for(pool, (unsigned)count, count, touch_huge_page, &all);
}

static void touch(struct pool *pool, void *memory, uint64_t bytes, uint64_t step) {
    if (bytes > HUGE_PAGE_BYTES)
        touch_each(pool, (struct pages){&(struct page_span){memory, bytes}, step}, 1);
}

void touch_spans(struct pool *pool, const struct page_span *spans, unsigned count) {
    touch_each(pool, (struct pages){spans, HUGE_PAGE_BYTES}, count);
}

void touch_huge_pages(struct pool *pool, void *memory, uint64_t bytes) {
    touch(pool, memory, bytes, HUGE_PAGE_BYTES);
}

void touch_output(struct pool *pool, const struct writer *to, uint64_t count) {
    touch_huge_pages(pool, to->data, MIN(count, to->capacity) * to->size);
}

void touch_all_pages(struct pool *pool, void *memory, uint64_t bytes) {
    touch(pool, memory, bytes, SMALL_PAGE_BYTES);
}
