/* Lowering `x > 7` takes as long as all the rest of a small job, and loops repeat it. So each
 * thread caches its latest short predicates on packed elements of one type. */
#pragma once

#include "kernels/backend/slice.h"

enum { CACHED_PARAMETERS = 4 };

/* All that such a predicate depends on. It has no padding. */
struct lower_key {
    double rtol, atol;
    uint64_t parameters[CACHED_PARAMETERS];
    uint8_t kinds[CACHED_PARAMETERS];
    uint8_t source, type, equality, has_text, needs_program;
    uint8_t misalignments[2]; /* of each input's records */
    char description[205];    /* the text, and then any record */
};

/* False if the job's predicate is not one to cache, or is too long. */
bool lower_key_of(const uniqd_job *job, enum source source, struct lower_key *out);

/* The predicate has a program of its own, if any, as if from lower_job(). */
bool lower_cache_get(const struct lower_key *key, struct predicate *out);
void lower_cache_put(const struct lower_key *key, const struct predicate *predicate);
