/* The names of a table's columns. */
#pragma once

#include "client/cli/table/dialect.h"

/* Fills dialect->width names, which the caller frees also after a failure. A column with none goes
 * by its number: "0". The row is scratch memory. */
uniqd_status names_read(const struct dialect *dialect, struct table_row *row, char **names,
                        uniqd_error *err);

/* By name, or else by that name in another letter case, or else by number from 0. */
uniqd_status names_find(const struct dialect *dialect, char *const *names, const char *name,
                        unsigned *index, uniqd_error *err);
