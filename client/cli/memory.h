/* Memory that costs only the pages in use: a mapped file, or zeroes until they are written. */
#pragma once

#include <uniqd/types.h>

struct region {
    char *start;
    uint64_t bytes;
};

uniqd_status memory_reserve(uint64_t bytes, struct region *out, uniqd_error *err);

/* Maps the start of a file for reading. If a page of it cannot be had later, the process says so,
 * under that name, and exits. */
uniqd_status memory_map(int fd, uint64_t bytes, const char *name, struct region *out,
                        uniqd_error *err);

/* Fails if a mapped file has shrunk. Within a page that raises no signal, and reads give zeroes. */
uniqd_status memory_check_files(uniqd_error *err);

/* Accepts a zeroed region. */
void memory_release(struct region *region);

uint64_t memory_installed(void);
