/* The primitives of loops.h for AVX2. */
#include <immintrin.h>

#define VECTOR_BYTES 32
#include "kernels/cpu/vector.h"

typedef vector lane_mask;
#define equal lanes_equal
#define greater lanes_greater

INLINE uint64_t lane_mask_bits(lane_mask holds, unsigned width) {
    switch (width) {
    case 1: return (uint32_t)_mm256_movemask_epi8(holds);
    case 2:
        return (uint32_t)_mm_movemask_epi8(
            _mm_packs_epi16(_mm256_castsi256_si128(holds), _mm256_extracti128_si256(holds, 1)));
    case 4: return (uint32_t)_mm256_movemask_ps((__m256)holds);
    default: return (uint32_t)_mm256_movemask_pd((__m256d)holds);
    }
}

/* Byte n of set_bits[m] is the position of the nth set bit of m. PEXT would need no table, but
 * takes hundreds of cycles before Zen 3. */
#define POSITION(m, i) ((uint64_t)((m) >> (i)&1) * (i) << 8 * __builtin_popcount((m) % (1 << (i))))
#define ROW(m)                                                                                     \
    (POSITION(m, 1) | POSITION(m, 2) | POSITION(m, 3) | POSITION(m, 4) | POSITION(m, 5) |          \
     POSITION(m, 6) | POSITION(m, 7))
#define ROWS_4(m) ROW(m), ROW((m) + 1), ROW((m) + 2), ROW((m) + 3)
#define ROWS_16(m) ROWS_4(m), ROWS_4((m) + 4), ROWS_4((m) + 8), ROWS_4((m) + 12)
#define ROWS_64(m) ROWS_16(m), ROWS_16((m) + 16), ROWS_16((m) + 32), ROWS_16((m) + 48)
static const uint64_t set_bits[256] = {ROWS_64(0), ROWS_64(64), ROWS_64(128), ROWS_64(192)};

/* An 8-byte element moves as two 4-byte lanes. */
static const uint8_t each_bit_twice[16] = {0x00, 0x03, 0x0c, 0x0f, 0x30, 0x33, 0x3c, 0x3f,
                                           0xc0, 0xc3, 0xcc, 0xcf, 0xf0, 0xf3, 0xfc, 0xff};

INLINE unsigned group_lanes(unsigned width) { return width == 8 ? 4 : 8; }

INLINE void keep_group(char *to, const char *from, uint64_t bits, unsigned width) {
    const __m128i lanes = _mm_loadu_si64(&set_bits[width == 8 ? each_bit_twice[bits] : bits]);
    if (width == 1) {
        _mm_storeu_si64(to, _mm_shuffle_epi8(_mm_loadu_si64(from), lanes));
    } else if (width == 2) {
        const __m128i low_bytes = _mm_add_epi8(lanes, lanes);
        const __m128i bytes = _mm_unpacklo_epi8(low_bytes, low_bytes | _mm_set1_epi8(1));
        _mm_storeu_si128((void *)to, _mm_shuffle_epi8(_mm_loadu_si128((const void *)from), bytes));
    } else {
        _mm256_storeu_si256((void *)to,
                            _mm256_permutevar8x32_epi32(load(from), _mm256_cvtepu8_epi32(lanes)));
    }
}

INLINE void store_uncached(char *to, vector x) { _mm256_stream_si256((void *)to, x); }

INLINE void store_fence(void) { _mm_sfence(); }

enum { IS_FUSED = 1 };

INLINE vector multiply_add(vector x, vector y, vector z, unsigned width) {
    return width == 4 ? (vector)_mm256_fmadd_ps((floats)x, (floats)y, (floats)z)
                      : (vector)_mm256_fmadd_pd((doubles)x, (doubles)y, (doubles)z);
}

INLINE vector load_f16(const char *from) {
    return (vector)_mm256_cvtph_ps(_mm_loadu_si128((const void *)from));
}

#include "kernels/cpu/key_loops.h"
#include "kernels/cpu/pass_loops.h"

const struct isa isa_avx2 = ISA_NAMED("AVX2");
