/* The one line that tells a user what was skipped or guessed in a table. */
#pragma once

#include "client/files/util/cell.h"

struct notes {
    char text[1024];
};

/* Appends a clause. */
void notes_add(struct notes *notes, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The number, from 1, of the line that a place in a text lies on. */
unsigned long long line_number(struct cell text, const char *place);
