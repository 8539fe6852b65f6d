/* What the command line says about reading. */
#pragma once

#include "client/cli/table/table.h"

struct read_options {
    const char *dtype, *offset; /* as typed; NULL if absent */
    struct table_options table;
};
