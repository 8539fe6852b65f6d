/* A segmented slice: one predicate and one sink over many arrays, each of which gets an outcome.
 *
 * Every pointer here is to the back end's memory. */
#pragma once

#include "kernels/backend/slice.h"

/* An array's elements, or as many as this slice has of them. No two are of one array. */
struct segment {
    const char *a, *b;
    uint64_t length; /* may be 0 */
    uint32_t array;  /* which outcome it has */
    uint32_t first_unit;
};

struct array_outcome {
    struct outcome outcome;
    uint64_t length; /* that it covers */
};

/* Work is shared out by units: runs of elements within one segment, of which each has at least one.
 * A slice has at most MAX_UNITS. */
enum { UNIT_BYTES = 16384, MAX_UNITS = 1 << 22 };

struct segment_table {
    const struct segment *segments; /* in order of their units */
    struct array_outcome *outcomes;
    /* The first segment's index in its array. Unless 0, its outcome is added to the array's. */
    uint64_t start;
    uint32_t count, units;
    uint32_t unit_length; /* a multiple of 64 */
};

/* The segment that has that unit. */
HOST_DEVICE uint32_t segment_at(const struct segment_table *table, uint32_t unit) {
    uint32_t low = 0;
    for (uint32_t end = table->count; end - low > 1;) {
        const uint32_t middle = (low + end) / 2;
        if (table->segments[middle].first_unit <= unit) low = middle;
        else end = middle;
    }
    return low;
}

/* The unit after its last. */
HOST_DEVICE uint32_t segment_end(const struct segment_table *table, uint32_t segment) {
    return segment + 1 < table->count ? table->segments[segment + 1].first_unit : table->units;
}
