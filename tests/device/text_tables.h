/* Random tables of words and numbers, as zips whose children lie on the host or on the device. */
#pragma once

#include "tests/device/program.h"
#include "tests/support/random.h"

enum { MAX_WIDTH = 3, NO_CELL = -1 };

/* A cell is the rank of its word in byte order, a number, or NO_CELL if it is missing. */
struct text_table {
    unsigned width;
    bool is_text[MAX_WIDTH];
    int (*rows)[MAX_WIDTH];
    uniqd_array zip; /* its columns are p, q and r */
};

/* All that is drawn lasts until the next call. With `device_share` 0 it stays on the host, and else
 * a child goes to the device once in so many. */
void tables_begin_round(struct rng *rng, unsigned device_share);

/* The rank of "", "a" or "b". */
int rank_of_word(const char *text);

/* The first column is text. */
struct text_table draw_table(uint64_t length);
/* With the same columns, and mostly the same cells. */
struct text_table draw_similar(const struct text_table *table, uint64_t length);

/* Zeroed, in host memory. */
uniqd_array round_array(uniqd_type type, uint64_t length);
