/* One parsed column of a table. */
#pragma once

#include "client/files/arrays/dictionary.h"
#include "client/files/util/memory.h"

struct column {
    uniqd_type type;
    char code[24]; /* of datetimes, as NumPy has it: "M8[s]"; they are i64, and NaT is INT64_MIN */
    uint64_t length;
    struct mapping memory;         /* packed elements from its start, writable */
    struct dictionary *dictionary; /* of text, whose elements are u32 codes; else NULL */
};

/* Accepts a zeroed column, and one whose memory or dictionary was taken and zeroed. */
static inline void column_release(struct column *column) {
    memory_release(&column->memory);
    dictionary_free(column->dictionary);
    *column = (struct column){0};
}
