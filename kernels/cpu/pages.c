#include "kernels/cpu/pages.h"

enum { SMALL_PAGE_BYTES = 4 * KIB };

struct pages {
    const struct page_span *spans;
    uint64_t step;
};

static void touch_huge_page(void *context, uint64_t page, unsigned thread) {
    const struct pages *all = context;
    spans_touch(all->spans, page, page + 1, all->step);
}

static void touch_each(struct pool *pool, struct pages all, unsigned span_count) {
    const uint64_t count = spans_page_count(all.spans, span_count);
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
