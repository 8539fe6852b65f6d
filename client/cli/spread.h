/* Sharing a long loop among the machine's cores. */
#pragma once

#include <stdint.h>

/* Calls work() on stretches that cover 0 to count, and waits. The bytes that each item stands for
 * decide how many threads are worth starting. */
void spread(uint64_t count, uint64_t item_bytes,
            void (*work)(void *context, uint64_t first, uint64_t end), void *context);
