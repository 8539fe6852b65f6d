/* Memory that costs only the pages in use: a mapped file, or zeroes until they are written. */
#pragma once

#include <uniqd/types.h>

struct region {
    char *start;
    uint64_t bytes;
};

/* What would crowd the machine's memory lies in a temporary file instead. */
uniqd_status memory_reserve(uint64_t bytes, struct region *out, uniqd_error *err);

/* Maps the start of a file for reading. If a page of it cannot be had later, the process says so,
 * under that name, and exits. */
uniqd_status memory_map(int fd, uint64_t bytes, const char *name, struct region *out,
                        uniqd_error *err);

/* Fails if the address is in a mapped file that has shrunk. Within a page that raises no signal,
 * and reads give zeroes. */
uniqd_status memory_check_file(const void *inside, uniqd_error *err);

/* Accepts a zeroed region. */
void memory_release(struct region *region);

/* A file with no name, in $TMPDIR or /var/tmp. The caller closes *fd. */
uniqd_status memory_open_temporary(int *fd, uniqd_error *err);
/* Maps the start of one, for reading and writing. */
uniqd_status memory_map_temporary(int fd, uint64_t bytes, struct region *out, uniqd_error *err);
