/* Demand-paged memory: mapped files, and anonymous zero pages. */
#pragma once

#include <stdbool.h>
#include <uniqd/types.h>

struct mapping {
    char *start;
    uint64_t bytes;
    bool is_file;
};

/* For a program that handles SIGBUS, which a mapped file raises if it shrinks or its disk fails. */
struct mapping_observer {
    /* Returns false with errno set, and the file is then not mapped. */
    bool (*add)(struct mapping region, int fd, const char *name, bool is_temporary);
    void (*remove)(struct mapping region);
    uniqd_status (*check)(const void *inside, uniqd_error *err);
};

/* Call it before anything is mapped. */
void memory_observe(const struct mapping_observer *observer);

/* The least memory traffic that is worth another thread. */
enum { BYTES_PER_THREAD = 16 << 20 };
/* The same for writes to new memory, where faults take most of the time. */
enum { FRESH_BYTES_PER_THREAD = 512 << 10 };

/* What one page table maps, which is also a huge page. */
enum { PAGE_TABLE_BYTES = 2 << 20 };

uint64_t memory_installed(void);

/* Zeroed. Given an observer, a temporary file backs what is past half of the available memory. */
uniqd_status memory_reserve(uint64_t bytes, struct mapping *out, uniqd_error *err);

/* Maps the start of a file for reading. The name is for the observer. */
uniqd_status memory_map(int fd, uint64_t bytes, const char *name, struct mapping *out,
                        uniqd_error *err);

/* Fails if the observer finds that the address is in a mapped file that has shrunk. Within a page
 * that raises no signal, and reads give zeroes. */
uniqd_status memory_check_file(const void *inside, uniqd_error *err);

/* Accepts a zeroed region. */
void memory_release(struct mapping *region);

/* A file with no name, in $TMPDIR or /var/tmp. The caller closes *fd. */
uniqd_status memory_open_temporary(int *fd, uniqd_error *err);
/* Maps the start of one, for reading and writing. */
uniqd_status memory_map_temporary(int fd, uint64_t bytes, struct mapping *out, uniqd_error *err);
