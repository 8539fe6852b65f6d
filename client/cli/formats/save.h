/* Saving arrays to a file, atomically. */
#pragma once

#include "client/cli/arrays/export.h"
#include "client/cli/formats/writeback.h"

/* Refuses a name whose ending is that of no format we write. */
uniqd_status save_check_name(const char *path, uniqd_error *err);
/* Refuses a format that cannot hold so many. It looks only at their names. */
uniqd_status save_check_count(const char *path, const struct saved *items, unsigned count,
                              uniqd_error *err);

/* See writeback_file(). */
uniqd_status save_file(const char *path, uint64_t least_bytes, file_writer *write_contents,
                       const void *contents, uniqd_error *err);

/* In one of NumPy's formats, or as .safetensors. No job can use the arrays afterwards. */
uniqd_status save_arrays(const char *path, const struct saved *items, unsigned count,
                         uniqd_error *err);
