/* Texts that may be missing, as one of the CPU's threads reads them. */
#pragma once

#include "kernels/passes/hash_texts.h"

static const struct key_access one_thread = {0, 0, 1, true};

/* A missing one is empty but has a head, so it is equal only to another. */
HOST_DEVICE struct text_view text_cell_at(const struct texts *texts, uint32_t index) {
    if (text_is_missing(texts, index, one_thread)) return (struct text_view){.head = {1}};
    return text_at(texts, index, one_thread);
}

HOST_DEVICE bool is_missing_cell(const struct text_view *text) {
    return !text->length && text->head[0];
}

/* Where to prefetch a text's head, once its offset is in the cache. */
HOST_DEVICE const char *head_byte(const struct texts *texts, uint32_t index, unsigned at) {
    return texts->bytes + lesser(text_offset(texts, index) - texts->first + at, texts->size - 1);
}

/* Of a long burst of prefetches a CPU drops many, but it drops no load. */
HOST_DEVICE void fetch(const void *at) {
    (void)__atomic_load_n((const volatile char *)at, __ATOMIC_RELAXED);
}
