/* Cells of text in aligned columns, fitted to the terminal. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

enum { MAX_GRID_COLUMNS = 20 };

struct grid {
    uint64_t lines;
    unsigned count;
    struct {
        const char *title;
        bool is_left;   /* aligned, as text is */
        unsigned spare; /* 0 if it is always shown; on a narrow terminal the highest goes first */
    } columns[MAX_GRID_COLUMNS];
    /* The text lasts until the next call, and has been made safe. */
    const char *(*cell)(const void *context, uint64_t line, unsigned column);
    const void *context;
};

/* Leaves out the columns that are empty throughout. */
void grid_print(const struct grid *grid);

/* A bar as long as that part of the longest. It lasts until the next call. */
const char *grid_bar(uint64_t value, uint64_t largest);
