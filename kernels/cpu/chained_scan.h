/* A chained scan: gives each chunk of a parallel pass the sum of the counts of those before it.
 *
 * Every thread adds the counts up for itself. So a chunk waits for earlier chunks to be counted,
 * but never for their threads to wake, and no convoy forms when threads outnumber cores.
 */
#pragma once

#include <stdatomic.h>
#include <stdint.h>

/* A chain is a zeroed array of these, one for each chunk. */
struct chain {
    atomic_uint state; /* a futex word */
    uint64_t last;
};

/* How far one thread has added. Starts zeroed. */
struct chain_cursor {
    uint64_t chunk, offset;
    uint64_t last; /* that of the latest chunk whose count is not 0 */
};

/* The count is below 2^31. */
void chain_publish(struct chain *chain, uint64_t chunk, uint32_t count, uint64_t last);

/* Moves the cursor on to a chunk, waiting until all earlier ones are published. */
void chain_advance(struct chain *chain, struct chain_cursor *cursor, uint64_t chunk);
