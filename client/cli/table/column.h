/* One column of a table, as elements that a job can scan. */
#pragma once

#include "client/cli/memory.h"
#include "client/cli/table/dictionary.h"

struct column {
    uniqd_type type;
    char code[24]; /* of datetimes, as NumPy has it: "M8[s]"; they are i64, and NaT is INT64_MIN */
    uint64_t length;
    struct region memory;          /* packed elements from its start, writable */
    struct dictionary *dictionary; /* of text, whose elements are u32 codes; else NULL */
};

/* Accepts a zeroed column, and one whose memory or dictionary was taken and zeroed. */
void column_release(struct column *column);
