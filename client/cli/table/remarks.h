/* The notes on what reading found in a table's rows and columns. */
#pragma once

#include "client/cli/table/builder.h"

void remark_on_rows(const struct dialect *dialect, const struct odd_rows odd[ODDITIES],
                    struct notes *notes);

/* There is a builder and a name for each column. */
void remark_on_types(const struct dialect *dialect, const struct column_builder *builders,
                     char *const *names, struct notes *notes);
