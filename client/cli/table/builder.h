/* The column builder: converts cells to a target type, and keeps statistics to check that type. */
#pragma once

#include "client/cli/table/inference.h"
#include "client/cli/table/spill.h"
#include "client/cli/table/table.h"

struct column_builder {
    unsigned index; /* in the table */
    struct column_type asked, target;
    unsigned element_bytes;
    uint64_t largest[2]; /* an integer type's magnitudes above zero and below it */
    bool is_done;        /* further passes leave it alone */
    struct spill elements;
    struct dictionary *dictionary;
    struct type_stats stats;
};

/* Forgets the cells so far. */
uniqd_status builder_restart(struct column_builder *builder, struct column_type target,
                             uniqd_error *err);
uniqd_status builder_add(struct column_builder *builder, struct cell cell, uint64_t line,
                         uniqd_error *err);

/* Appends another builder with the same target, all in memory. Its lines count from first_line. */
uniqd_status builder_append(struct column_builder *builder, const struct column_builder *part,
                            uint64_t first_line, uniqd_error *err);

/* Whether inference agrees with the type that the cells were stored as. */
bool builder_type_is_final(const struct column_builder *builder);
uniqd_status builder_finish(struct column_builder *builder, char separator, struct column *out,
                            uniqd_error *err);

void builder_release(struct column_builder *builder);
