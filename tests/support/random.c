#include "tests/support/random.h"

#include <string.h>

#include "tests/support/harness.h"

struct rng rng_for(uint64_t stream) {
    struct rng of_seed = {test_seed()};
    struct rng of_stream = {rng_next(&of_seed) ^ stream};
    return (struct rng){rng_next(&of_stream)};
}

void rng_fill(struct rng *rng, void *to, size_t bytes) {
    for (size_t done = 0; done < bytes; done += sizeof(uint64_t)) {
        const uint64_t bits = rng_next(rng);
        memcpy((char *)to + done, &bits, MIN(sizeof bits, bytes - done));
    }
}
