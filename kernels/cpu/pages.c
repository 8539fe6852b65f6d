#include "kernels/cpu/pages.h"

enum { SMALL_PAGE_BYTES = 4 * KIB };

struct pages {
    char *memory;
    uint64_t bytes, skipped; /* of the first huge page, before the memory */
    uint64_t step;
};

static void touch_huge_page(void *context, uint64_t page, unsigned thread) {
    const struct pages *all = context;
    const uint64_t end = MIN((page + 1) * HUGE_PAGE_BYTES - all->skipped, all->bytes);
    for (uint64_t at = page ? page * HUGE_PAGE_BYTES - all->skipped : 0; at < end; at += all->step)
        __atomic_fetch_add((volatile char *)all->memory + at, 0, __ATOMIC_RELAXED);
}

static void touch(struct pool *pool, void *memory, uint64_t bytes, uint64_t step) {
    if (!memory || bytes <= HUGE_PAGE_BYTES) return;
    struct pages all = {memory, bytes, (uintptr_t)memory % HUGE_PAGE_BYTES, step};
    const uint64_t count = divide_up(all.skipped + bytes, HUGE_PAGE_BYTES);
    pool_for(pool, (unsigned)count, count, touch_huge_page, &all);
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
