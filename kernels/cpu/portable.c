/* The primitives of loops.h for any little-endian machine; compilers map them to SSE2 or NEON. */
#define VECTOR_BYTES 16
#include "kernels/cpu/vector.h"
#include "kernels/passes/decode.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "lane 0 must be the lowest bits");

typedef vector lane_mask;

INLINE lane_mask equal(vector x, vector y, unsigned width) { return lanes_equal(x, y, width); }
INLINE lane_mask greater(vector x, vector y, unsigned width) { return lanes_greater(x, y, width); }

/* Leaves bit i in lane i of each half; a multiplication then sums the lanes into the top one. */
INLINE uint64_t lane_mask_bits(lane_mask holds, unsigned width) {
    const unsigned lane_bits = 8 * width, half_lanes = 8 / width;
    uint64_t ones = 0, weights = 0;
#pragma GCC unroll 8
    for (unsigned lane = 0; lane < half_lanes; lane++) {
        ones |= UINT64_C(1) << lane * lane_bits;
        weights |= UINT64_C(1) << (lane * lane_bits + lane);
    }
    const uint64_t low = holds[0] & weights, high = holds[1] & weights;
    if (width == 1) return low * ones >> 56 | high * ones >> 56 << 8;
    return (low | high << half_lanes) * ones >> (64 - lane_bits);
}

INLINE unsigned group_lanes(unsigned width) { return 1; }

INLINE void keep_group(char *to, const char *from, uint64_t bits, unsigned width) {
    memmove(to, from, width);
}

INLINE void store_uncached(char *to, vector x) { memcpy(to, &x, sizeof x); }

INLINE void store_fence(void) {}

enum { IS_FUSED = 0 };

INLINE vector multiply_add(vector x, vector y, vector z, unsigned width) {
    return FLOAT_LANES(FLOAT_LANES(x, *, y, width), +, z, width);
}

INLINE vector load_f16(const char *from) {
    floats lanes = {0};
    for (size_t i = 0; i < VECTOR_BYTES / 4; i++)
        lanes[i] = decode_float(AT(const uint16_t, from + 2 * i), facts_of(UNIQD_F16));
    return (vector)lanes;
}

#include "kernels/cpu/key_loops.h"
#include "kernels/cpu/pass_loops.h"

const struct isa isa_portable = ISA_NAMED("portable");
