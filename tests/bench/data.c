#include "tests/bench/data.h"

#include <string.h>

#include "proto/base.h"
#include "proto/names.h"
#include "tests/bench/parallel.h"
#include "tests/support/random.h"

uint16_t half_bits(int value) {
    const int bias = 15, fraction_bits = type_fraction_bits(UNIQD_F16);
    const int exponent = 31 - __builtin_clz(value);
    const int fraction = (value << fraction_bits >> exponent) - (1 << fraction_bits);
    return (uint16_t)((exponent + bias) << fraction_bits | fraction);
}

static uint64_t bits_of(uniqd_type type, int value) {
    const union {
        float number;
        uint32_t bits;
    } f32 = {(float)value};
    const union {
        double number;
        uint64_t bits;
    } f64 = {value};
    switch (type) {
    case UNIQD_BOOL: return value % 2;
    case UNIQD_F16: return half_bits(value);
    case UNIQD_BF16: return f32.bits >> 16;
    case UNIQD_F32: return f32.bits;
    case UNIQD_F64: return f64.bits;
    default: return value;
    }
}

void data_set(const uniqd_array *array, uint64_t index, int value) {
    const size_t size = type_size(array->type);
    const uint64_t bits = bits_of(array->type, value);
    memcpy((char *)array->data + array->offset + index * size, &bits, size);
}

struct fill {
    const uniqd_array *array;
    unsigned run_length;
    uint64_t seed;
    uint64_t palette[VALUE_COUNT];
};

/* Draws depend on the index alone, so the data is the same for any number of threads. */
static inline __attribute__((always_inline)) void
fill_elements(const struct fill *shared, uint64_t begin, uint64_t end, size_t size) {
    const struct fill fill = *shared; /* a copy that the stores below cannot alias */
    char *const start = (char *)fill.array->data + fill.array->offset;
    const unsigned run_length = MAX(fill.run_length, 1);
    for (uint64_t i = begin, run = begin / run_length; i < end; run++) {
        const uint64_t draw = rng_next(&(struct rng){fill.seed + run}) >> 32;
        const uint64_t choice = fill.run_length == NO_PAIRS
                                    ? (draw * (VALUE_COUNT / 2) >> 32) * 2 + i % 2
                                    : draw * VALUE_COUNT >> 32;
        const uint64_t run_end = MIN((run + 1) * run_length, end);
        for (; i < run_end; i++) memcpy(start + i * size, &fill.palette[choice], size);
    }
}

static void fill_part(void *context, uint64_t begin, uint64_t end) {
    const struct fill *fill = context;
    switch (type_size(fill->array->type)) {
    case 1: fill_elements(fill, begin, end, 1); break;
    case 2: fill_elements(fill, begin, end, 2); break;
    case 4: fill_elements(fill, begin, end, 4); break;
    default: fill_elements(fill, begin, end, 8);
    }
}

void data_fill(const uniqd_array *array, unsigned run_length, uint64_t seed) {
    struct fill fill = {array, run_length, .seed = rng_next(&(struct rng){seed})};
    for (int i = 0; i < VALUE_COUNT; i++) fill.palette[i] = bits_of(array->type, i + 1);
    parallel_for(array->length, fill_part, &fill);
}
