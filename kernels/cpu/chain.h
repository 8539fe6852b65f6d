/* Gives each chunk of a parallel pass its offset: the sum of the counts of the chunks before it.
 *
 * Every thread adds the counts up for itself. So a chunk waits for earlier chunks to be counted,
 * but never for their threads to wake, and no convoy forms when threads outnumber cores.
 */
#pragma once

#include <stdint.h>

struct chain;

/* How far one thread has added. Starts zeroed. */
struct chain_cursor {
    uint64_t chunk, offset;
};

/* NULL when out of memory. */
struct chain *chain_new(uint64_t chunks);
void chain_free(struct chain *chain);

/* Publishes the chunk's count, which is below 2^31, and waits until all earlier chunks have done
 * so. Each thread must bring its chunks in rising order. */
uint64_t chain_offset(struct chain *chain, struct chain_cursor *cursor, uint64_t chunk,
                      uint32_t count);
