/* What a user can say about a table, where its text is ambiguous. */
#pragma once

#include <stdint.h>

enum table_header { HEADER_GUESSED, HEADER_PRESENT, HEADER_ABSENT };

/* Zero means detect. */
struct table_options {
    enum table_header header; /* --header yes|no */
    char separator;           /* --separator: ',', ';', '\t', or ' ' for runs of blanks */
    char decimal;             /* --decimal: '.' or ','; the other may then group thousands */
    uint64_t skipped_lines;   /* --skip-lines: above the header */
};
