/* Machine-readable output of any answer: JSON or tab-separated text. */
#pragma once

#include "client/cli/output/answer.h"
#include "client/cli/output/element.h"

void print_json(const struct answer *answer);

/* The listing if there is one, else the properties: on one line, or as key-value lines. */
void print_plain(const struct answer *answer, bool keyed);

void print_cell(FILE *to, const struct answer_column *column, uint64_t line, enum style style);
