/* Any answer's facts and columns on standard output: as JSON, as plain text or as a table. */
#pragma once

#include "client/cli/output/answer.h"

void print_json(const struct answer *answer);

/* The listing if there is one, else the facts: on one line, or keyed and each on its own. */
void print_plain(const struct answer *answer, bool keyed);

/* The listing, aligned, and how much it leaves out. */
void print_tables(const struct answer *answer);

void print_axes(const struct shape *shape, const char *separator);
