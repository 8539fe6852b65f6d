/* Any answer's facts and columns on standard output, for programs: as JSON or as plain text. */
#pragma once

#include "client/cli/output/answer.h"
#include "client/cli/output/element.h"

void print_json(const struct answer *answer);

/* The listing if there is one, else the facts: on one line, or keyed and each on its own. */
void print_plain(const struct answer *answer, bool keyed);

void print_cell(FILE *to, const struct answer_column *column, uint64_t line, enum style style);
