#include "kernels/cpu/text_passes.h"

#include "kernels/cpu/text_cells.h"
#include "proto/util/base.h"

/* With no branch, so that it is done in vectors. */
static bool are_narrow_offsets_sound(const struct texts *texts, uint64_t start, uint64_t end) {
    const uint32_t longest = (uint32_t)MIN(texts->longest, UINT32_MAX);
    uint32_t faults = 0;
    for (uint64_t i = start; i < end; i++) {
        const uint32_t from = AT(const uint32_t, texts->offsets + 4 * i);
        const uint32_t to = AT(const uint32_t, texts->offsets + 4 * i + 4);
        faults |= (to < from) | (to - from > longest);
    }
    return !faults;
}

static bool are_wide_offsets_sound(const struct texts *texts, uint64_t start, uint64_t end) {
    const uint64_t longest = MIN(texts->longest, INT64_MAX);
    uint64_t signs = 0;
    for (uint64_t i = start; i < end; i++) {
        const uint64_t to = AT(const uint64_t, texts->offsets + 8 * i + 8);
        const uint64_t length = to - AT(const uint64_t, texts->offsets + 8 * i);
        signs |= to | length | (longest - length);
    }
    return (int64_t)signs >= 0;
}

static void check_texts(const struct texts *texts, uint64_t start, uint64_t end,
                        struct outcome *out) {
    if (texts->offset_size == 4 ? are_narrow_offsets_sound(texts, start, end)
                                : are_wide_offsets_sound(texts, start, end))
        return;
    for (uint64_t i = start; i < end && out->first == NO_HIT; i++) {
        const uint64_t from = text_offset(texts, i), to = text_offset(texts, i + 1);
        if (offsets_fall(from, to)) out->first = i;
        out->count += to - from > texts->longest;
    }
}

/* Whether both have the same texts there, going by all their bytes at once. */
static bool are_alike(const struct texts *a, const struct texts *b, uint64_t start, uint64_t end) {
    const uint64_t shift = text_offset(a, start) - text_offset(b, start);
    uint64_t moved = 0;
    for (uint64_t edge = start + 1; edge <= end; edge++)
        moved |= text_offset(a, edge) - text_offset(b, edge) - shift;
    if (moved) return false;
    /* A client may be changing the offsets. */
    const uint64_t from_a = text_offset(a, start) - a->first;
    const uint64_t from_b = text_offset(b, start) - b->first;
    const uint64_t bytes = text_offset(a, end) - a->first - from_a;
    return from_a < a->size && from_b < b->size &&
           bytes <= MIN(a->size - from_a, b->size - from_b) &&
           bytes / (end - start) <= a->longest &&
           memcmp(a->bytes + from_a, b->bytes + from_b, bytes) == 0;
}

/* Most of what is compared is equal, so it goes by batches. */
static void compare_texts(const struct pass *pass, uint64_t start, uint64_t end) {
    enum { BATCH = 64 };
    for (uint64_t stop; start < end; start = stop) {
        stop = MIN(start + BATCH, end);
        if (are_alike(&pass->texts.a, &pass->texts.b, start, stop))
            memset(pass->texts.codes + start, 0, (stop - start) * sizeof *pass->texts.codes);
        else
            for (uint64_t i = start; i < stop; i++) compare_pair(pass, i, one_thread);
    }
}

void run_text_pass(const struct pass *whole, uint64_t start, uint64_t end, struct outcome *out) {
    const struct pass pass = *whole; /* which no store can alias */
    if (pass.kind == PASS_CHECK_TEXTS) check_texts(&pass.texts.a, start, end, out);
    else compare_texts(&pass, start, end);
}
