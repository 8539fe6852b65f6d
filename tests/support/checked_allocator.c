#include "tests/support/checked_allocator.h"

enum { DIRTY_BYTE = 0xcd };

static void *allocate(void *context, size_t bytes, void *stream) {
    struct checked_allocator *checked = context;
    if (++checked->requests > checked->granted || checked->requests == checked->refused)
        return NULL;
    if (checked->stream && checked->stream != (stream ? stream : LEGACY_STREAM))
        checked->misuse = "scratch was taken in another stream than the job's";
    if (checked->held == COUNT_OF(checked->blocks)) ck_abort_msg("a job holds too many blocks");
    void *memory;
    CUDA(alloc_pooled(&memory, bytes, stream));
    CUDA(fill_bytes(memory, DIRTY_BYTE, bytes, stream));
    checked->blocks[checked->held++] = (struct allocated_block){memory, stream, bytes};
    return memory;
}

static void release(void *context, void *memory, size_t bytes, void *stream) {
    struct checked_allocator *checked = context;
    for (struct allocated_block *block = checked->blocks; block < checked->blocks + checked->held;
         block++) {
        if (block->memory != memory) continue;
        if (block->bytes != bytes || block->stream != stream)
            checked->misuse = "scratch was released with another size or stream";
        CUDA(fill_bytes(memory, DIRTY_BYTE, block->bytes, stream));
        CUDA(release_pooled(memory, stream));
        *block = checked->blocks[--checked->held];
        return;
    }
    checked->misuse = "what was released is not the allocator's";
}

const uniqd_allocator *checked_allocator_init(struct checked_allocator *checked, void *stream) {
    *checked =
        (struct checked_allocator){{allocate, release, checked}, stream, .granted = UINT_MAX};
    return &checked->allocator;
}

const char *checked_allocator_misuse(const struct checked_allocator *checked) {
    return checked->held ? "some scratch was not released" : checked->misuse;
}
