/* An open table, as the reader's own files see it. */
#pragma once

#include "client/cli/table/outline.h"

struct table {
    struct region text;
    struct outline outline;
    char decimal; /* 0 unless the user chose one */
    char **names;
};
