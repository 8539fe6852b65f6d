/* The lines of a text file that an administrator has edited. */
#pragma once

#include <stdbool.h>
#include <stdio.h>

enum { MAX_LINE_BYTES = 8190 };

/* Start with only the file set. */
struct line_reader {
    FILE *file;
    unsigned number;
    const char *problem; /* what makes the text unfit to use, or NULL */
    char text[MAX_LINE_BYTES + 1];
};

/* Gives false at the end, or if ferror(). */
bool lines_next(struct line_reader *lines);
