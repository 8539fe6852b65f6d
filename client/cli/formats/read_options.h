/* What the command line says about reading. */
#pragma once

#include "client/cli/table/table.h"

#define COLUMN_TYPES "text, datetime, bool, i8 to i64, u8 to u64, f32 or f64"

struct read_options {
    const char *dtype, *offset, *encoding; /* as typed; NULL if absent. The dtype names no column */
    struct table_options table;
};
