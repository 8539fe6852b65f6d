/* Keys that are the rows of a table, hashed and compared where they lie, a column at a time. */
#pragma once

#include "kernels/backend/hash_pass.h"
#include "kernels/cpu/text_cells.h"

/* An ordinal, which is 0 if the number is missing. A missing time is NaT instead. */
struct number_cell {
    uint64_t value;
    bool is_missing;
};

/* With a width of 0 for bits. */
HOST_DEVICE struct number_cell number_cell_at(const struct key_column *column, uint32_t row,
                                              unsigned width) {
    const uint64_t bits = width ? load_number(element_of(&column->numbers, row), width)
                                : (uint8_t)column->numbers.data[row / 8] >> row % 8 & 1U;
    const uint64_t ordinal = ordinal_of(&column->field, bits);
    const uint64_t missing = -(uint64_t)text_is_missing(&column->texts, row, one_thread);
    if (column->field.kind == FIELD_TIME) return (struct number_cell){ordinal | missing, false};
    return (struct number_cell){ordinal & ~missing, missing};
}

static inline unsigned cell_width(const struct key_column *column) {
    return column->is_bits ? 0 : column->field.width;
}

struct row_pair {
    uint32_t row, other;
};

/* The hash of each of so many rows, in place of zeros. */
void hash_columns(const struct hash_pass *pass, const uint32_t *rows, unsigned count,
                  uint64_t *hashes);

/* Keeps the pairs whose rows are equal, in order, and gives their count. */
unsigned keep_equal_rows(const struct hash_pass *pass, struct row_pair *pairs, unsigned count);
