/* A column of a table, as the reader gives it. Its parts can be the children of a uniqd_zip(). */
#pragma once

#include "client/files/util/memory.h"

/* Its table owns it. */
struct table_column {
    uniqd_type type;    /* a number's, BOOL, TIME or TEXT */
    const char *code;   /* a TIME's unit, as NumPy has it: "M8[s]"; else "" */
    bool has_zone;      /* its times were written with offsets, and are in UTC */
    uint64_t length;    /* rows */
    const char *values; /* packed; for TEXT, all its UTF-8 bytes, which hold no NUL */
    uint64_t text_bytes;
    const void *offsets;    /* for TEXT: length + 1 of them, from 0 to text_bytes */
    uniqd_type offset_type; /* U32, or U64 in a file of 4 GiB or more */
    /* A bool for each row, or NULL if no cell is missing. The value there is 0 or empty. A TIME
     * never has it, and holds NaT. */
    const bool *missing;
    struct mapping memory;
};
