/* Bulk work on all cores, by threads that are gone before anything else is timed. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

unsigned core_count(void);

/* Calls work for parts that together cover 0 to count. */
void parallel_for(uint64_t count, void (*work)(void *context, uint64_t begin, uint64_t end),
                  void *context);

bool parallel_equal(const void *a, const void *b, size_t bytes);

/* A hash that is the same within one run. */
uint64_t parallel_digest(const void *data, size_t bytes, uint64_t seed);
