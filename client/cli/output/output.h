/* Saving arrays to a file, whole or not at all. */
#pragma once

#include "client/cli/arrays/array.h"

struct saved {
    const char *name;
    struct array *array;
};

/* Refuses a name whose ending is that of no format we write. */
uniqd_status output_check_name(const char *path, uniqd_error *err);
/* Refuses a format that cannot hold so many. It looks only at their names. */
uniqd_status output_check_count(const char *path, const struct saved *items, unsigned count,
                                uniqd_error *err);

/* No job can use the arrays afterwards. */
uniqd_status output_save(const char *path, const struct saved *items, unsigned count,
                         uniqd_error *err);
