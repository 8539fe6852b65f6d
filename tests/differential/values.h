/* The elements and scalars at which mistakes hide. */
#pragma once

#include <uniqd/types.h>

#include "tests/differential/dtypes.h"
#include "tests/support/random.h"

#define AS_TYPE(tag, ...) UNIQD_##tag,
static const uniqd_type all_types[] = {UNIQD_TYPES(AS_TYPE)};
static const uniqd_type types_with_complex[] = {UNIQD_TYPES(AS_TYPE) UNIQD_COMPLEX_TYPES(AS_TYPE)};

/* The bits of a zero, an extreme, a subnormal, an infinity, a NaN with a payload, or the like. */
uint64_t special_element(struct rng *rng, uniqd_type type);

/* Any bits at all. */
uint64_t random_element(struct rng *rng, uniqd_type type);

/* The same but for one bit, most often in the top or the bottom byte. */
uint64_t element_near(struct rng *rng, uniqd_type type, uint64_t bits);

/* The same value in another type, or one near it. An integer may wrap. */
uint64_t number_convert(uniqd_type from, uniqd_type to, uint64_t bits);
/* The same for each number. A real one drops an imaginary part. */
void element_convert(const struct flat_dtype *to_dtype, void *to,
                     const struct flat_dtype *from_dtype, const void *from);

/* A scalar of any kind at the edge of some type's range or precision. */
uniqd_scalar edge_scalar(struct rng *rng);

/* A scalar of any kind that equals the element, just misses it, or is halfway to the next. */
uniqd_scalar scalar_near(struct rng *rng, uniqd_type type, uint64_t bits);

/* Sets a job's predicate to one with that value, or now and then to none, and its equality to one
 * that the predicate allows. */
void choose_predicate(struct rng *rng, uniqd_scalar value, uniqd_job *job);

/* Such as "x <= real 0x1p+3", for a failure's message. */
struct predicate_text {
    char text[64];
};
struct predicate_text describe_predicate(uniqd_predicate predicate);
