/* Keys that are the rows of a table, hashed and compared where they lie, a column at a time. */
#pragma once

#include "kernels/backend/hash_pass.h"

struct row_pair {
    uint32_t row, other;
};

/* The hash of each of so many rows, in place of zeros. */
void hash_columns(const struct hash_pass *pass, const uint32_t *rows, unsigned count,
                  uint64_t *hashes);

/* Keeps the pairs whose rows are equal, in order, and gives their count. */
unsigned keep_equal_rows(const struct hash_pass *pass, struct row_pair *pairs, unsigned count);
