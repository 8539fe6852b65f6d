/* The column builder: converts scanned cells straight into their column, from many threads. */
#pragma once

#include <stdatomic.h>

#include "client/cli/table/column.h"
#include "client/cli/table/inference.h"
#include "client/cli/table/scanner.h"
#include "proto/util/page_spans.h"

/* The bytes are those of its cells as text. */
struct column_size {
    uint64_t rows, bytes;
};

struct column_builder {
    unsigned index; /* in the table */
    bool is_wanted;
    struct type_hints hints;
    uint32_t traits;           /* of the cells in earlier passes */
    uint32_t other_traits;     /* of the columns that it is typed together with */
    struct cell first[TRAITS]; /* to have each trait */
    int votes;                 /* of the sampled cells */

    struct column_type target;
    struct column_size expected, room;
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

/* Starts a pass with the type that the traits call for. */
uniqd_status builder_start(struct column_builder *builder, const struct dialect *dialect,
                           struct column_size expected, struct column_size room, uniqd_error *err);

/* The memory that such a share of the expected size takes, after what is done. */
enum { COLUMN_SPANS = 2 };
void builder_next_spans(const struct column_builder *builder, struct column_size done, double share,
                        struct page_span out[COLUMN_SPANS]);

/* A piece that there is no room for only adds its traits. */
void builder_add(struct column_builder *builder, const struct column_piece *piece);

/* Ends a pass. False if it takes another, for a different type or more room. */
bool builder_finish(struct column_builder *builder, struct column_size size);

static inline struct column_type builder_due_type(const struct column_builder *builder) {
    return infer_type(builder->traits | builder->other_traits, &builder->hints);
}
