/* Memory of a fixed size for protobuf-c to unpack into, and which is given up all at once. */
#pragma once

#include <protobuf-c/protobuf-c.h>
#include <stdalign.h>

#include "proto/util/base.h"

/* Both are multiples of the alignment of max_align_t. */
struct arena {
    uint8_t *next;
    size_t left;
};

static inline void *arena_alloc(void *context, size_t size) {
    struct arena *arena = context;
    if (size > arena->left) return NULL;
    void *memory = arena->next;
    arena->next += round_up(size, alignof(max_align_t));
    arena->left -= round_up(size, alignof(max_align_t));
    return memory;
}

static inline void arena_free(void *context, void *memory) {}

static inline ProtobufCAllocator arena_allocator(struct arena *arena) {
    return (ProtobufCAllocator){arena_alloc, arena_free, arena};
}
