/* What numbers mean and how they compare, by plain decoding that shares nothing with kernels/. */
#pragma once

#include "proto/model/job.h"

/* An element travels as its bits, in the low bytes of a uint64_t. */
static inline uint64_t element_get(const void *data, size_t width, uint64_t index) {
    switch (width) {
    case 1: return ((const uint8_t *)data)[index];
    case 2: return ((const uint16_t *)data)[index];
    case 4: return ((const uint32_t *)data)[index];
    default: return ((const uint64_t *)data)[index];
    }
}

static inline void element_set(void *data, size_t width, uint64_t index, uint64_t bits) {
    switch (width) {
    case 1: ((uint8_t *)data)[index] = (uint8_t)bits; break;
    case 2: ((uint16_t *)data)[index] = (uint16_t)bits; break;
    case 4: ((uint32_t *)data)[index] = (uint32_t)bits; break;
    default: ((uint64_t *)data)[index] = bits;
    }
}

/* Exact for every type. */
long double reference_value(uniqd_type type, uint64_t bits);
long double scalar_value(uniqd_scalar scalar);
/* The bits of a value of the type that is near the given one, or equal to it if any is. A float
 * overflows to an infinity or, if it has none, to a NaN. */
uint64_t reference_bits(uniqd_type type, long double value);

bool reference_same(uniqd_type type, uniqd_equality equality, uint64_t a, uint64_t b);

/* A predicate whose value has been rounded as the element type asks. */
struct reference_condition {
    uniqd_type type;
    uniqd_comparison comparison;
    long double value;
    bool nans_equal;
};

struct reference_condition reference_condition(const uniqd_job *job);
bool reference_passes(const struct reference_condition *condition, uint64_t bits);
