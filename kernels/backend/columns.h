/* A slice's arrays as columns, which a program's kernel reads and writes where they lie. */
#pragma once

#include "kernels/backend/slice.h"

/* The input's columns come first. The second group is the other input's, or else the carry's. */
enum { GROUP_COLUMNS = 4, COLUMN_GROUPS = 2, SLICE_COLUMNS = COLUMN_GROUPS * GROUP_COLUMNS };

/* In bytes, within the records that the program reads. A width is 1, 2, 4 or 8, or 0 for none. */
struct column_layout {
    uint8_t widths[SLICE_COLUMNS], offsets[SLICE_COLUMNS];
};

/* Each is packed, and aligned to its width. A compaction copies what it keeps of each column. */
struct slice_columns {
    const char *from[SLICE_COLUMNS];
    char *to[SLICE_COLUMNS];
    uint64_t capacities[COLUMN_GROUPS];
    struct column_layout layout;
};

/* The parts of the job's columns from the slice on. Their capacities are at most its length. */
HOST_DEVICE struct slice_columns columns_of(const struct slice *slice) {
    struct slice_columns part = *slice->columns;
    const uint64_t kept = slice->aux.kept_before;
    for (unsigned group = 0; group < COLUMN_GROUPS; group++) {
        const uint64_t capacity = part.capacities[group];
        const uint64_t room = capacity > kept ? capacity - kept : 0;
        part.capacities[group] = room < slice->length ? room : slice->length;
    }
    for (unsigned i = 0; i < SLICE_COLUMNS; i++) {
        const uint64_t width = part.layout.widths[i];
        if (width) part.from[i] += slice->start * width;
        if (width && part.capacities[i / GROUP_COLUMNS]) part.to[i] += kept * width;
    }
    return part;
}
