/* Text as arrays: a table's columns are a container, and bare numbers are one array. */
#pragma once

#include "client/cli/arrays/time_unit.h"
#include "client/cli/formats/opened.h"

uniqd_status tabular_open(struct opened *opened, struct input *input, uniqd_error *err);

/* Reads a date or a time as it would be read in a table. */
bool tabular_parse_time(const char *text, int64_t *count, struct time_unit *unit);
