/* Runs a program an instruction at a time over columns of elements, in loops that vectorise. */
#include "kernels/expr/interpret.h"

#include <fenv.h>
#include <float.h>
#include <stdlib.h>
#include <tgmath.h>

#include "kernels/expr/code.h"
#include "proto/base.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "narrow values and masks rely on it");

enum {
    MAX_LANES = 512,
    LINE_BYTES = 64,
    CACHED_BYTES = 16384, /* of records, so that each field's load finds them in the first cache */
};

/* All is inlined into one function for each instruction set. */
#define INLINE static inline __attribute__((always_inline))

#ifdef __clang__
#pragma clang diagnostic ignored "-Wbitwise-instead-of-logical" /* & and | do not branch */
#define FOR_EACH_LANE for (size_t i = 0; i < lanes; i++)
#else
#define FOR_EACH_LANE _Pragma("GCC ivdep") for (size_t i = 0; i < lanes; i++)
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

INLINE f32 decode_f16(u32 half) {
    const u32 size = half & 0x7fff;
    union {
        f32 value;
        u32 bits;
    } result = {(f32)(i32)size * 0x1p-24F};
    if (size >= 0x400) result.bits = (size << 13) + (size >= 0x7c00 ? 0x70000000 : 0x38000000);
    result.bits |= (half & 0x8000) << 16;
    return result.value;
}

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

/* A caller's thread may flush subnormals to zero, round another way, or trap. */
#ifdef __x86_64__
typedef unsigned float_mode;

static float_mode enter_ieee_mode(void) {
    const float_mode before = __builtin_ia32_stmxcsr();
    __builtin_ia32_ldmxcsr(0x1f80); /* as at a program's start, and faster than fesetenv() */
    return before;
}

static void restore_mode(float_mode mode) { __builtin_ia32_ldmxcsr(mode); }
#else
typedef fenv_t float_mode;

static float_mode enter_ieee_mode(void) {
    float_mode before;
    fegetenv(&before);
    fesetenv(FE_DFL_ENV);
    return before;
}

static void restore_mode(float_mode mode) { fesetenv(&mode); }
#endif

/* Not inlined, so that it stays between the changes of mode. */
__attribute__((noinline)) static void compute_one(enum opcode opcode, bool wide, uint64_t *out,
                                                  const uint64_t *operands) {
    const void *const in[] = {operands, operands + 1, operands + 2, operands + 3};
    if (wide) compute_64(opcode, out, in, 1);
    else compute_32(opcode, out, in, 1);
}

uint64_t interpret_once(enum opcode opcode, bool wide, const uint64_t operands[MAX_OPERANDS]) {
    uint64_t result = 0;
    const float_mode mode = enter_ieee_mode();
    compute_one(opcode, wide, &result, operands);
    restore_mode(mode);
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

INLINE void pack_truths(uint8_t *mask, const u32 *truths, size_t lanes) {
    uint8_t bytes[MAX_LANES];
    // NOLINTNEXTLINE(clang-analyzer-core.uninitialized.Assign): no program is empty
    FOR_EACH_LANE bytes[i] = (uint8_t)truths[i];
    for (size_t group = 0; group < lanes / 8; group++) {
        uint64_t eight;
        memcpy(&eight, bytes + 8 * group, 8);
        mask[group] = (uint8_t)(eight * UINT64_C(0x0102040810204080) >> 56);
    }
}

struct run {
    const struct program *program;
    const char *elements[2];
    int64_t strides[2];
    size_t length;
    uint64_t *mask;
    size_t height;        /* of a column */
    size_t lines_each[2]; /* to prefetch with each instruction */
};

static size_t column_height(const struct run *run) {
    const size_t stride = (size_t)MAX(llabs(run->strides[SIDE_A]) + llabs(run->strides[SIDE_B]), 1);
    const size_t cached = MIN(MAX(CACHED_BYTES / stride, 32), MAX_LANES);
    const size_t height = MIN(COLUMN_CELLS / run->program->column_count, cached);
    return height - height % (height < 64 ? LANE_GROUP : 64);
}

/* Asks for a share of the lines of the next stretch, so that memory works while instructions do.
 * Past the end of an array it is an idle hint. */
INLINE void prefetch_share(const struct run *run, size_t next, size_t turn) {
    for (enum side side = SIDE_A; side <= SIDE_B; side++) {
        const size_t share = run->lines_each[side];
        const int64_t stride = run->strides[side];
        const char *line = run->elements[side] + (int64_t)next * stride;
        for (size_t i = turn * share; i < (turn + 1) * share; i++)
            __builtin_prefetch(line + (int64_t)i * LINE_BYTES);
    }
}

/* Columns are padded with zeros to a whole group of lanes. */
INLINE void run_stretch(const struct run *run, uint64_t *cells, size_t start) {
    const size_t height = run->height, count = MIN(height, run->length - start);
    const size_t lanes = (count + LANE_GROUP - 1) / LANE_GROUP * LANE_GROUP;
    const struct instruction *all = run->program->instructions;
    void *out = cells;
    for (const struct instruction *step = all; step < all + run->program->length; step++) {
        out = cells + step->column * height;
        prefetch_share(run, start + height, (size_t)(step - all));
        if (step->opcode == OP_CONSTANT) {
            if (!start || !step->resident)
                fill(out, step->wide, run->program->facts.constants[step->place], lanes);
        } else if (step->opcode == OP_LOAD) {
            const int64_t stride = run->strides[step->side];
            if (count < lanes) fill(out, step->wide, 0, lanes);
            load(out, run->elements[step->side] + (int64_t)start * stride + step->place, stride,
                 step->bytes, count);
        } else {
            const void *in[MAX_OPERANDS];
            for (int i = 0; i < MAX_OPERANDS; i++)
                in[i] = step->operands[i] == UNUSED
                            ? cells
                            : cells + all[step->operands[i]].column * height;
            if (step->wide) compute_64(step->opcode, out, in, lanes);
            else compute_32(step->opcode, out, in, lanes);
        }
    }
    pack_truths((uint8_t *)run->mask + start / 8, out, lanes);
}

INLINE void run_all(const struct run *run) {
    _Alignas(64) uint64_t cells[COLUMN_CELLS];
    for (size_t start = 0; start < run->length; start += run->height)
        run_stretch(run, cells, start);
    if (run->length % 64) run->mask[run->length / 64] &= (UINT64_C(1) << run->length % 64) - 1;
}

/* Not inlined, so that the stack holds one set of columns. */
__attribute__((noinline)) static void run_portable(const struct run *run) { run_all(run); }

#ifdef __x86_64__
__attribute__((target("avx2"))) static void run_avx2(const struct run *run) { run_all(run); }

__attribute__((target("avx512bw,avx512dq,avx512vl"))) static void
run_avx512(const struct run *run) {
    run_all(run);
}

static void (*const runners[])(const struct run *) = {run_portable, run_avx2, run_avx512};

enum vector_width widest_vectors(void) {
    if (__builtin_cpu_supports("avx512bw") && __builtin_cpu_supports("avx512dq") &&
        __builtin_cpu_supports("avx512vl"))
        return VECTORS_AVX512;
    return __builtin_cpu_supports("avx2") ? VECTORS_AVX2 : VECTORS_PORTABLE;
}
#else
static void (*const runners[])(const struct run *) = {run_portable};

enum vector_width widest_vectors(void) { return VECTORS_PORTABLE; }
#endif

void program_mark_with(enum vector_width width, const struct program *program, const char *a,
                       int64_t a_stride, const char *b, int64_t b_stride, size_t length,
                       uint64_t *mask) {
    const int64_t used_b_stride = program->facts.b_size ? b_stride : 0;
    struct run run = {program, {a, b}, {a_stride, used_b_stride}, length, .mask = mask};
    run.height = column_height(&run);
    for (enum side side = SIDE_A; side <= SIDE_B; side++)
        if (run.strides[side] > 0 && run.strides[side] <= LINE_BYTES)
            run.lines_each[side] = divide_up(run.height * (size_t)run.strides[side],
                                             (size_t)LINE_BYTES * program->length);
    const float_mode mode = enter_ieee_mode();
    runners[width](&run);
    restore_mode(mode);
}

void program_mark(const struct program *program, const char *a, int64_t a_stride, const char *b,
                  int64_t b_stride, size_t length, uint64_t *mask) {
    program_mark_with(widest_vectors(), program, a, a_stride, b, b_stride, length, mask);
}
