/* Runs a program an instruction at a time over columns of elements, in loops that vectorise. */
#include "kernels/expr/interpret.h"

#include <float.h>
#include <stdlib.h>
#include <tgmath.h>
#ifdef __x86_64__
#include <immintrin.h>
#endif

#include "kernels/passes/decode.h"
#include "proto/util/base.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "narrow values and masks rely on it");

enum {
    GROUP_LANES = 16, /* a column is whole groups, so its loops have no remainder */
    MAX_LANES = 512,
    LINE_BYTES = 64,
    CACHED_BYTES = 16384, /* of records, and of columns, so that both stay in the first cache */
};

/* All is inlined into one function for each instruction set. */
#define INLINE static inline __attribute__((always_inline))

#ifdef __clang__
#pragma clang diagnostic ignored "-Wbitwise-instead-of-logical" /* & and | do not branch */
#define FOR_EACH_LANE for (size_t i = 0; i < lanes; i++)
#else
#define FOR_EACH_LANE                                                                              \
    _Pragma("GCC ivdep") _Pragma("GCC unroll 2") for (size_t i = 0; i < lanes; i++)
#endif

/* What the table of operations takes as given; source.c has the same for the GPU. */
typedef uint32_t u32, N;
typedef int32_t i32;
typedef float f32;
typedef uint64_t u64;
typedef int64_t i64;
typedef double f64;
__extension__ typedef unsigned __int128 u128;

#define multiply_high(a, b) (BITS == 32 ? (U)((u64)(a) * (b) >> 32) : (U)((u128)(a) * (b) >> 64))
#define rotate_right(a, by) ((a) >> (by) | (a) << (-(by) & (BITS - 1)))
#define decode_f16(bits) decode_float(bits, facts_of(UNIQD_F16))

#define AS_LOOP(name, R, A, B, C, D, expression)                                                   \
    case OP_##name:                                                                                \
        FOR_EACH_LANE {                                                                            \
            __attribute__((unused)) const A a = ((const A *)as)[i];                                \
            __attribute__((unused)) const B b = ((const B *)bs)[i];                                \
            __attribute__((unused)) const C c = ((const C *)cs)[i];                                \
            __attribute__((unused)) const D d = ((const D *)ds)[i];                                \
            ((R *)out)[i] = (R)(expression);                                                       \
        }                                                                                          \
        break;

#define DEFINE_COMPUTE(bits, largest)                                                              \
    INLINE void compute_##bits(enum opcode opcode, void *out, const void *const *in,               \
                               size_t lanes) {                                                     \
        typedef u##bits U;                                                                         \
        typedef i##bits S;                                                                         \
        typedef f##bits F;                                                                         \
        const U BITS = bits;                                                                       \
        const F LARGEST = largest;                                                                 \
        const void *as = in[0], *bs = in[1], *cs = in[2], *ds = in[3];                             \
        switch (opcode) {                                                                          \
            OPERATIONS(AS_LOOP)                                                                    \
        default: break;                                                                            \
        }                                                                                          \
    }

DEFINE_COMPUTE(32, FLT_MAX)
DEFINE_COMPUTE(64, DBL_MAX)

uint64_t interpret_once(enum opcode opcode, bool wide, const uint64_t operands[MAX_OPERANDS]) {
    const void *const in[] = {operands, operands + 1, operands + 2, operands + 3};
    uint64_t result = 0;
    if (wide) compute_64(opcode, &result, in, 1);
    else compute_32(opcode, &result, in, 1);
    return result;
}

INLINE void fill(void *out, bool wide, uint64_t bits, size_t lanes) {
    if (wide) FOR_EACH_LANE((u64 *)out)[i] = bits;
    else FOR_EACH_LANE((u32 *)out)[i] = (u32)bits;
}

#define LOAD_LANES(Stored, Lane, step)                                                             \
    FOR_EACH_LANE {                                                                                \
        Stored stored;                                                                             \
        memcpy(&stored, from + (int64_t)i * (step), sizeof stored);                                \
        ((Lane *)out)[i] = stored;                                                                 \
    }

/* A stride that the compiler knows lets it use vectors. */
#define LOAD_CASE(Stored, Lane)                                                                    \
    case sizeof(Stored):                                                                           \
        if (stride == sizeof(Stored)) LOAD_LANES(Stored, Lane, (int64_t)sizeof(Stored))            \
        else if (stride == 2 * sizeof(Stored))                                                     \
            LOAD_LANES(Stored, Lane, 2 * (int64_t)sizeof(Stored))                                  \
        else LOAD_LANES(Stored, Lane, stride)                                                      \
        break;

INLINE void load(void *out, const char *from, int64_t stride, unsigned bytes, size_t lanes) {
    switch (bytes) {
        LOAD_CASE(uint8_t, u32)
        LOAD_CASE(uint16_t, u32)
        LOAD_CASE(u32, u32)
        LOAD_CASE(u64, u64)
    default: break;
    }
}

/* Gives a bit for each truth in a group. */
typedef unsigned packer(const u32 *truths);

struct interpreter {
    const struct program *program;
    const char *elements[2];
    int64_t strides[2];
    size_t length;
    uint64_t *mask;
    size_t height, pitch; /* of a column, in lanes and in bytes */
    size_t key_length;    /* the program's, if each b is the next a, so that their keys are alike */
    size_t lines_each[2]; /* to prefetch with each instruction but a constant */
};

static size_t lane_bytes(bool wide) { return wide ? 8 : 4; }

static size_t whole_groups(size_t lanes) {
    return (lanes + GROUP_LANES - 1) & -(size_t)GROUP_LANES;
}

INLINE void fill_last_group(char *column, bool wide, size_t count) {
    fill(column + (whole_groups(count) - GROUP_LANES) * lane_bytes(wide), wide, 0, GROUP_LANES);
}

static size_t column_height(const struct interpreter *run) {
    const size_t stride = (size_t)MAX(llabs(run->strides[SIDE_A]) + llabs(run->strides[SIDE_B]), 1);
    const size_t cached = MIN(MAX(CACHED_BYTES / stride, 32), MAX_LANES);
    const size_t row_bytes = run->program->column_count * lane_bytes(run->program->has_wide);
    const size_t height = MIN(2 * CACHED_BYTES / row_bytes, cached);
    return MAX(height - height % GROUP_LANES, GROUP_LANES);
}

/* Asks for a share of the lines of the next chunk, so that memory works while instructions do.
 * Past the end of an array it is an idle hint. */
INLINE void prefetch_share(const struct interpreter *run, const char *ahead[2]) {
    for (enum side side = SIDE_A; side <= SIDE_B; side++)
        for (size_t i = 0; i < run->lines_each[side]; i++, ahead[side] += LINE_BYTES)
            __builtin_prefetch(ahead[side]);
}

/* Whole groups of packed, aligned lanes need no copy, unless a client could zero a divisor between
 * its check and its use. The last group is padded with zeros. */
INLINE const void *load_column(const struct interpreter *run, const struct instruction *step,
                               size_t start, size_t count, void *out) {
    const int64_t stride = run->strides[step->side];
    const char *from = run->elements[step->side] + (int64_t)start * stride + step->offset;
    const size_t bytes = lane_bytes(step->wide);
    const bool is_column =
        step->bytes == bytes && stride == step->bytes && !((uintptr_t)from & (bytes - 1));
    if (is_column && !(count % GROUP_LANES) && !run->program->divides) return from;
    fill_last_group(out, step->wide, count);
    load(out, from, stride, step->bytes, count);
    return out;
}

INLINE void run_chunk(const struct interpreter *run, char *cells, const void **columns,
                      size_t start, packer *pack) {
    const size_t evaluated = MIN(run->height, run->length - start);
    size_t count =
        run->key_length ? MIN(evaluated + GROUP_LANES, run->length + 1 - start) : evaluated;
    const struct instruction *all = run->program->instructions;
    const struct instruction *last = all + run->program->length - 1;
    const bool inverts = last->opcode == OP_NOT; /* which is cheaper on bits */
    if (inverts) last = all + last->operands[0];
    const struct instruction *key_of_b = run->key_length ? all + run->key_length : NULL;
    const char *ahead[2];
    for (enum side side = SIDE_A; side <= SIDE_B; side++)
        ahead[side] = run->elements[side] + (int64_t)(start + run->height) * run->strides[side];

    for (const struct instruction *step = all; step <= last; step++) {
        if (step == key_of_b) {
            const size_t bytes = run->program->key_bytes;
            const char *keys = columns[step[-1].column];
            step += run->key_length - 1;
            count = evaluated;
            void *out = cells + step->column * run->pitch;
            fill_last_group(out, bytes == 8, count);
            columns[step->column] = memcpy(out, keys + bytes, count * bytes);
            continue;
        }
        if (step->resident && start) continue;
        const size_t lanes = whole_groups(count);
        void *out = cells + step->column * run->pitch;
        columns[step->column] = out;
        if (step->opcode == OP_CONSTANT) {
            fill(out, step->wide, run->program->facts.constants[step->offset], lanes);
            continue;
        }
        prefetch_share(run, ahead);
        if (step->opcode == OP_LOAD) {
            columns[step->column] = load_column(run, step, start, count, out);
            continue;
        }
        const void *in[MAX_OPERANDS];
        for (int i = 0; i < MAX_OPERANDS; i++)
            in[i] = step->operands[i] == UNUSED ? out : columns[all[step->operands[i]].column];
        if (step->wide) compute_64(step->opcode, out, in, lanes);
        else compute_32(step->opcode, out, in, lanes);
    }
    const size_t lanes = whole_groups(evaluated);
    const u32 *truths = columns[last->column];
    uint16_t *mask = (uint16_t *)run->mask + start / GROUP_LANES;
#pragma GCC unroll 4
    for (size_t i = 0; i < lanes / GROUP_LANES; i++)
        mask[i] = (uint16_t)pack(truths + i * GROUP_LANES);
    for (size_t i = 0; inverts && i < lanes / GROUP_LANES; i++) mask[i] = ~mask[i];
}

INLINE void run_all(const struct interpreter *run, packer *pack) {
    _Alignas(64) uint64_t cells[MAX_COLUMNS * GROUP_LANES];
    const void *columns[MAX_COLUMNS]; /* each is in the cells, or among the elements */
    for (size_t start = 0; start < run->length; start += run->height)
        run_chunk(run, (char *)cells, columns, start, pack);
    if (run->length % 64) run->mask[run->length / 64] &= (UINT64_C(1) << run->length % 64) - 1;
}

static inline unsigned pack_portable(const u32 *truths) {
    unsigned bits = 0;
    for (unsigned i = 0; i < GROUP_LANES; i++) bits |= -truths[i] & 1U << i;
    return bits;
}

/* Not inlined, so that the stack holds one set of columns. */
__attribute__((noinline)) static void run_portable(const struct interpreter *run) {
    run_all(run, pack_portable);
}

#ifdef __x86_64__
#define FOR_AVX2 __attribute__((target("avx2")))
#define FOR_AVX512 __attribute__((target("avx512bw,avx512dq,avx512vl")))

FOR_AVX2 static inline unsigned pack_avx2(const u32 *truths) {
    const __m256i low = _mm256_slli_epi32(_mm256_loadu_si256((const void *)truths), 31);
    const __m256i high = _mm256_slli_epi32(_mm256_loadu_si256((const void *)(truths + 8)), 31);
    return (unsigned)(_mm256_movemask_ps((__m256)low) | _mm256_movemask_ps((__m256)high) << 8);
}

FOR_AVX512 static inline unsigned pack_avx512(const u32 *truths) {
    return _mm512_test_epi32_mask(_mm512_set1_epi32(1), _mm512_loadu_si512(truths));
}

FOR_AVX2 static void run_avx2(const struct interpreter *run) { run_all(run, pack_avx2); }

FOR_AVX512 static void run_avx512(const struct interpreter *run) { run_all(run, pack_avx512); }

static void (*const runners[])(const struct interpreter *) = {run_portable, run_avx2, run_avx512};

enum vector_width widest_vectors(void) {
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl"))
        return VECTORS_AVX512;
    return __builtin_cpu_supports("avx2") ? VECTORS_AVX2 : VECTORS_PORTABLE;
}
#else
static void (*const runners[])(const struct interpreter *) = {run_portable};

enum vector_width widest_vectors(void) { return VECTORS_PORTABLE; }
#endif

void program_evaluate(enum vector_width width, const struct program *program, const char *a,
                      int64_t a_stride, const char *b, int64_t b_stride, size_t length,
                      uint64_t *mask) {
    const int64_t used_b_stride = program->facts.b_size ? b_stride : 0;
    struct interpreter run = {program, {a, b}, {a_stride, used_b_stride}, length, .mask = mask};
    run.height = column_height(&run);
    run.pitch = run.height * lane_bytes(program->has_wide);
    if (program->key_length && a_stride == b_stride &&
        (uintptr_t)b - (uintptr_t)a == (uintptr_t)a_stride &&
        run.height > 2 * (size_t)GROUP_LANES) {
        run.key_length = program->key_length;
        run.height -= GROUP_LANES; /* for the key of the last b */
    }
    for (enum side side = SIDE_A; side <= SIDE_B; side++) {
        const int64_t stride = run.strides[side];
        if (stride > 0 && stride <= LINE_BYTES && !(run.key_length && side == SIDE_B))
            run.lines_each[side] = divide_up(
                run.height * (size_t)stride,
                (size_t)LINE_BYTES *
                    MAX((program->facts.instruction_count - 1) / (run.key_length ? 2 : 1), 1));
    }
    runners[width](&run);
}
