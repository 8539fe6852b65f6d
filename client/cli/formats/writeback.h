/* A stream to a new file that the disk writes while it is being filled, so that the sync at its end
 * has little left to wait for. */
#pragma once

#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>

/* Returns false with errno set. */
typedef bool file_writer(FILE *to, const void *contents);

/* Fills an empty file and syncs it. least_bytes is as much of its size as is known; unless that is
 * 0, the bytes written are reported as progress. Returns false with errno set. */
bool writeback_file(int fd, uint64_t least_bytes, file_writer *write_contents,
                    const void *contents);
