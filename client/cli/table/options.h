/* What a user can say about a table, where its text is ambiguous. */
#pragma once

#include <stdbool.h>
#include <string.h>
#include <uniqd/types.h>

enum table_header { HEADER_GUESSED, HEADER_PRESENT, HEADER_ABSENT };

enum { MAX_NAMED_TYPES = 32, MAX_SEPARATOR_BYTES = 4 };

/* Separators that do not stand for themselves. */
#define RUNS_OF_BLANKS " "
#define NO_SEPARATOR ""

/* Zero means detect. The strings must outlive the table. */
struct table_options {
    enum table_header header; /* --header yes|no */
    const char *separator;    /* --separator: one character of UTF-8, or one of those above */
    char decimal;             /* --decimal: '.' or ','; the other may then group thousands */
    const char *date_format;  /* --date-format, for strptime() */
    bool ignores_quotes;      /* --no-quotes */
    bool skips_lines;         /* --skip-lines: just so many stand above the table */
    uint64_t skipped_lines;

    uniqd_type type; /* --dtype, for the columns that are not named below */
    unsigned named_count;
    struct named_type {
        const char *name;
        size_t name_bytes;
        uniqd_type type;
    } named[MAX_NAMED_TYPES];

    const char *selector;  /* the columns that are asked for, if not all */
    bool expects_header;   /* by its file's name, so that the lack of one is worth a note */
    bool keeps_unsure_row; /* one that may be a header is data, with a note; else it is refused */
};

/* Whether it has more than columns' numbers. It may be NULL. */
static inline bool selector_has_name(const char *selector) {
    return selector && selector[strspn(selector, "0123456789,")];
}
