#include "tests/differential/keys.h"

#include <inttypes.h>
#include <stdio.h>

#include "tests/differential/values.h"

enum mix { EVEN, SKEWED, ONE_COMMON, ASCENDING, MIX_COUNT };

/* A prime above any length, so that its multiples visit every index once. */
#define SHUFFLER UINT64_C(4294967311)

static uint64_t choose_key(struct rng *rng, enum mix mix, uint64_t keys, uint64_t index,
                           uint64_t length) {
    if (mix == ASCENDING) return index * keys / length;
    const uint64_t shuffled = (index + 1) * SHUFFLER % length;
    if (shuffled < keys) return shuffled;
    if (mix == SKEWED) return rng_below(rng, (keys >> rng_below(rng, 20)) + 1) % keys;
    return mix == ONE_COMMON && !rng_one_in(rng, 50) ? keys / 2 : rng_below(rng, keys);
}

void fill_with_keys(struct job_case *job_case, struct rng *rng, uint64_t keys) {
    static const char *const mix_names[] = {"even", "skewed", "mostly one", "ascending"};
    const uniqd_array *input = &job_case->job.input;
    struct flat_dtype flat;
    flat_dtype_init(&flat, dtype_of(input));
    const unsigned keyed = (unsigned)rng_below(rng, flat.count);
    const uniqd_type type = flat.members[keyed].type;

    /* Ranges that start at, end at or cross zero, a change of sign, an infinity and so on. */
    const uint64_t edge = rng_one_in(rng, 4) ? rng_next(rng) : special_element(rng, type);
    const uint64_t bases[] = {0, edge, edge - keys / 2, edge - keys + 1, -(keys / 2)};
    const uint64_t steps[] = {1, 1, 1, 1, 3, 256, (UINT64_C(1) << 40) + 1, rng_next(rng) | 1};
    const uint64_t base = RNG_PICK(rng, bases), step = RNG_PICK(rng, steps);
    const enum mix mix = (enum mix)rng_below(rng, MIX_COUNT);
    const uint64_t outlier = rng_one_in(rng, 4) ? rng_below(rng, input->length) : input->length;
    snprintf(job_case->name, sizeof job_case->name,
             "%" PRIu64 " keys from %#" PRIx64 " in steps of %#" PRIx64
             ", %s, with an outlier at %" PRIu64,
             keys, base, step, mix_names[mix], outlier);

    if (input->record) rng_fill(rng, input->data, array_bytes(input));
    for (uint64_t i = 0; i < input->length; i++) {
        char *element = (char *)input->data + i * flat.size;
        const uint64_t key = choose_key(rng, mix, keys, i, input->length);
        for (unsigned m = 0; m < flat.count; m++)
            member_set(element, flat.members[m], key >> m % 24 & 1);
        member_set(element, flat.members[keyed], i == outlier ? rng_next(rng) : base + key * step);
    }
}
