/* The primitives of loops.h for AVX-512 with VBMI2: Ice Lake, Zen 4 and later. */
#include <immintrin.h>

#define VECTOR_BYTES 64
#include "kernels/cpu/vector.h"

typedef uint64_t lane_mask;

INLINE lane_mask equal(vector x, vector y, unsigned width){
#define EQUAL(bits) _mm512_cmpeq_epi##bits##_mask(x, y)
    RETURN_BY_WIDTH(width, EQUAL)}

INLINE lane_mask greater(vector x, vector y, unsigned width){
#define GREATER(bits) _mm512_cmpgt_epi##bits##_mask(x, y)
    RETURN_BY_WIDTH(width, GREATER)}

INLINE uint64_t lane_mask_bits(lane_mask holds, unsigned width) {
    return holds;
}

INLINE unsigned group_lanes(unsigned width) { return VECTOR_BYTES / width; }

/* In a register and merging into x: on Zen the form that stores is microcoded, and the form that
 * zeroes waits for the register's old value. */
INLINE vector packed(vector x, uint64_t keep, unsigned width){
#define PACKED(bits) _mm512_mask_compress_epi##bits(x, keep, x)
    RETURN_BY_WIDTH(width, PACKED)}

INLINE void keep_group(char *to, const char *from, uint64_t bits, unsigned width) {
    _mm512_storeu_si512(to, packed(load(from), bits, width));
}

INLINE void store_uncached(char *to, vector x) { _mm512_stream_si512((void *)to, x); }

INLINE void store_fence(void) { _mm_sfence(); }

enum { IS_FUSED = 1 };

INLINE vector multiply_add(vector x, vector y, vector z, unsigned width) {
    return width == 4 ? (vector)_mm512_fmadd_ps((floats)x, (floats)y, (floats)z)
                      : (vector)_mm512_fmadd_pd((doubles)x, (doubles)y, (doubles)z);
}

INLINE vector load_f16(const char *from) {
    return (vector)_mm512_cvtph_ps(_mm256_loadu_si256((const void *)from));
}

#include "kernels/cpu/key_loops.h"
#include "kernels/cpu/pass_loops.h"

const struct isa isa_avx512 = ISA_NAMED("AVX-512");
