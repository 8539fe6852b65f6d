/* The column builder: converts scanned cells straight into their column, from many threads. */
#pragma once

#include <stdatomic.h>

#include "client/cli/table/column.h"
#include "client/cli/table/inference.h"
#include "client/cli/table/scanner.h"

/* A first pass has room for this many times what is expected. */
#define ROOM_TO_SPARE 1.5

struct column_builder {
    unsigned index; /* in the table */
    bool is_wanted;
    struct type_hints hints;
    uint32_t traits;           /* of the cells in earlier passes */
    uint32_t other_traits;     /* of the columns that it is typed together with */
    struct cell first[TRAITS]; /* to have each trait */
    int votes;                 /* of the sampled cells */

    struct column_type target;
    uint64_t row_capacity, byte_capacity;
    _Atomic bool has_missing;
    char *offsets;
    bool *missing;
    struct table_column column; /* its type is 0 until it is complete */
};

/* One column of a scan, and where it goes. */
struct column_piece {
    const struct scan *scan;
    unsigned which;
    uint64_t first_row, first_byte, bytes; /* the last two of text */
};

/* The size of its cells as text. */
uint64_t piece_text_bytes(const struct column_piece *piece);

/* Learns from the first rows, and stores nothing. */
void builder_sample(struct column_builder *builder, const struct column_piece *piece);

/* Starts a pass with the type that the traits call for, and room for that much. */
uniqd_status builder_start(struct column_builder *builder, const struct dialect *dialect,
                           uint64_t rows, uint64_t bytes, uniqd_error *err);

/* So many huge pages of a column's values, and of its offsets, are ready before rows get there. */
enum { PAGES_AHEAD = 3, FIRST_PAGES = 2 * PAGES_AHEAD };

/* Before a pass, faults in one of its FIRST_PAGES. */
void builder_prefault(const struct column_builder *builder, unsigned which);

/* A piece that there is no room for only adds its traits. */
void builder_add(struct column_builder *builder, const struct column_piece *piece);

/* Ends a pass. False if it takes another, for a different type or more room. */
bool builder_finish(struct column_builder *builder, uint64_t rows, uint64_t bytes);

static inline struct column_type builder_due_type(const struct column_builder *builder) {
    return infer_type(builder->traits | builder->other_traits, &builder->hints);
}
