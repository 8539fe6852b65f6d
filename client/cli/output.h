/* Saving a result to a file, whole or not at all. */
#pragma once

#include <uniqd/types.h>

/* Refuses a name whose ending is that of no format we write. */
uniqd_status output_check_name(const char *path, uniqd_error *err);

uniqd_status output_save(const char *path, uniqd_array array, uniqd_error *err);
