/* A diff's errors and sums, for each instruction set, against plain loops in long double. */
#include <float.h>
#include <stdio.h>

#include "kernels/passes/outcome.h"
#include "tests/cpu/random_slices.h"
#include "tests/differential/reference.h"
#include "tests/expr/lowering.h"

static const enum cpu_isa isas[] = {CPU_PORTABLE, CPU_AVX2, CPU_AVX512};

#define AS_TYPE(tag, ...) UNIQD_##tag,
static const uniqd_type types[] = {UNIQD_TYPES(AS_TYPE) UNIQD_COMPLEX_TYPES(AS_TYPE)};

/* Packed numbers, which a job reads as one array, or as records of `members` each. */
struct numbers {
    uniqd_type type;
    struct guarded_buffer buffer;
};

struct diff {
    struct numbers a, b;
    size_t length, members; /* no members: no records */
    size_t step;            /* between the elements that the job reads */
    double rtol;
    char name[96];
};

static size_t numbers_each(const struct diff *diff) { return MAX(diff->members, 1); }

static size_t part_count(uniqd_type type) { return type_is_complex(type) ? 2 : 1; }

static uint64_t bits_at(struct numbers from, size_t i, size_t part) {
    return element_get(from.buffer.data, type_size(type_part(from.type)),
                       i * part_count(from.type) + part);
}

static long double part_at(struct numbers from, size_t i, size_t part) {
    if (part == part_count(from.type)) return 0;
    return reference_value(type_part(from.type), bits_at(from, i, part));
}

static void set_part(struct numbers to, size_t i, size_t part, uint64_t bits) {
    if (part < part_count(to.type))
        element_set(to.buffer.data, type_size(type_part(to.type)), i * part_count(to.type) + part,
                    bits);
}

enum shape { NOISE, ONE_ULP, EQUAL, ZEROS, FEW_NOT_FINITE, ANY_BITS, RISING, CONSTANT, SHAPES };

static long double centred(struct rng *rng) {
    return (long double)(int64_t)rng_next(rng) / 0x1p63L;
}

/* Near either end of the type's range, or at an ordinary size. */
static long double draw_scale(struct rng *rng, uniqd_type type) {
    const struct type_facts *facts = type_facts_of(type);
    if (facts->kind != KIND_FLOAT) return ldexpl(1, (int)rng_below(rng, 8 * facts->size));
    const int exponents[] = {0,
                             0,
                             facts->bias,
                             -facts->bias,
                             facts->bias / 2,
                             -facts->bias / 2,
                             3 - facts->bias - facts->fraction_bits};
    return ldexpl(1, RNG_PICK(rng, exponents));
}

static void fill(struct rng *rng, const struct diff *diff, size_t count, enum shape shape) {
    const uniqd_type a_type = type_part(diff->a.type), b_type = type_part(diff->b.type);
    const long double scale = draw_scale(rng, rng_one_in(rng, 2) ? a_type : b_type);
    const long double odd[] = {NAN, INFINITY, -INFINITY}, constant = centred(rng);
    const bool zeroes_a = rng_one_in(rng, 2);
    for (size_t at = 0; at < 2 * count; at++) {
        const size_t i = at / 2, part = at % 2;
        long double x = scale * (shape == CONSTANT ? constant : centred(rng));
        long double y = x + scale * centred(rng) / 64;
        if (shape == ONE_ULP || shape == EQUAL) y = x;
        if (shape == CONSTANT) y = x * 0.9L;
        if (shape == RISING) y = (x = scale) * (1 - (long double)i / (long double)count);
        if (shape == ZEROS && (i < count / 2 || rng_one_in(rng, 2))) *(zeroes_a ? &x : &y) = 0;
        if (shape == FEW_NOT_FINITE && rng_one_in(rng, 900) && type_has_nan(a_type))
            x = RNG_PICK(rng, odd);
        if (shape == FEW_NOT_FINITE && rng_one_in(rng, 900) && type_has_nan(b_type))
            y = RNG_PICK(rng, odd);
        set_part(diff->a, i, part, shape == ANY_BITS ? rng_next(rng) : reference_bits(a_type, x));
        set_part(diff->b, i, part,
                 shape == ANY_BITS ? rng_next(rng)
                                   : reference_bits(b_type, y) ^ (shape == ONE_ULP));
    }
}

struct exact_sums {
    uint64_t pairs, max_ulps;
    long double gaps, gap_squares, a_squares, b_squares, products;
};

/* A float's place among those of its type. */
static long double place_of(struct numbers from, size_t i) {
    const uint64_t bits = bits_at(from, i, 0), sign = 1ULL << (8 * type_size(from.type) - 1);
    return bits & sign ? -(long double)(bits ^ sign) : bits;
}

static void add_exactly(const struct diff *diff, size_t i, struct exact_sums *sums) {
    const long double a[] = {part_at(diff->a, i, 0), part_at(diff->a, i, 1)};
    const long double b[] = {part_at(diff->b, i, 0), part_at(diff->b, i, 1)};
    if (!isfinite(a[0] + a[1]) || !isfinite(b[0] + b[1])) return;
    const long double gap = hypotl(a[0] - b[0], a[1] - b[1]);
    sums->pairs++;
    sums->gaps += gap;
    sums->gap_squares += gap * gap;
    sums->a_squares += a[0] * a[0] + a[1] * a[1];
    sums->b_squares += b[0] * b[0] + b[1] * b[1];
    sums->products += a[0] * b[0] + a[1] * b[1];
    if (diff->a.type == diff->b.type && type_kind(diff->a.type) == KIND_FLOAT)
        sums->max_ulps =
            MAX(sums->max_ulps, (uint64_t)fabsl(place_of(diff->a, i) - place_of(diff->b, i)));
}

static void check_near(const struct diff *diff, const char *what, double got, long double exact,
                       double slack) {
    const double want = (double)exact;
    if (got == want || (isnan(got) && isnan(want))) return;
    if (!(fabsl(got - exact) <= 1e-6 * fabsl(exact) + slack))
        ck_abort_msg("%s: %s is %.17g, not %.17g", diff->name, what, got, want);
}

static void check_sums(const struct diff *diff, const struct error_sums *sums,
                       const struct exact_sums *want) {
    uniqd_result got = {0};
    sums_report(sums, &got);
    const long double n = want->pairs, gap = sqrtl(want->gap_squares), b = sqrtl(want->b_squares);
    const bool has_ulps =
        n && diff->a.type == diff->b.type && type_kind(diff->a.type) == KIND_FLOAT;
    ck_assert_msg(got.finite == want->pairs, "%s: finite", diff->name);
    ck_assert_msg(got.max_ulps == (has_ulps ? want->max_ulps : UINT64_MAX), "%s: ulps", diff->name);
    check_near(diff, "mean_abs", got.mean_abs, want->gaps / n, DBL_TRUE_MIN);
    check_near(diff, "rmse", got.rmse, gap / sqrtl(n), DBL_TRUE_MIN);
    check_near(diff, "input_rms", got.input_rms, sqrtl(want->a_squares / n), DBL_TRUE_MIN);
    check_near(diff, "other_rms", got.other_rms, b / sqrtl(n), DBL_TRUE_MIN);
    check_near(diff, "rel_l2", got.rel_l2, n && gap == 0 ? 0 : gap / b, DBL_TRUE_MIN);
    check_near(diff, "cosine", got.cosine, want->products / sqrtl(want->a_squares) / b, 1e-7);
}

static uniqd_array array_of(const struct diff *diff, struct numbers numbers,
                            const uniqd_record *record) {
    const size_t stride = diff->step * numbers_each(diff) * type_size(numbers.type);
    return (uniqd_array){.data = numbers.buffer.data,
                         .type = diff->members ? UNIQD_RECORD : numbers.type,
                         .record = diff->members ? record : NULL,
                         .length = diff->length,
                         .stride = (int64_t)stride};
}

/* The maxima must be, bit for bit, those of the pair-by-pair code that a GPU shares. */
static void check_diff(struct backend *cpu, const struct diff *diff) {
    const size_t each = numbers_each(diff);
    const uniqd_field fields[] = {{.type = diff->a.type, .count = each},
                                  {.type = diff->b.type, .count = each}};
    uniqd_record records[2];
    for (size_t i = 0; i < 2; i++)
        records[i] = (uniqd_record){
            .size = each * type_size(fields[i].type), .fields = &fields[i], .field_count = 1};
    const uniqd_job job = {.size = sizeof job,
                           .operation = UNIQD_OP_DIFF,
                           .input = array_of(diff, diff->a, &records[0]),
                           .other = array_of(diff, diff->b, &records[1]),
                           .rtol = diff->rtol};
    struct member members[2 * UNIQD_MAX_RECORD_BYTES];
    array_members(&job.input, members);
    array_members(&job.other, members + each);
    uint64_t *flags = test_alloc(divide_up(diff->length, 64) * sizeof *flags);
    const struct slice slice = {.predicate = lowered(&job),
                                .sink = SINK_ERRORS,
                                .length = diff->length,
                                .a = job.input.data,
                                .b = job.other.data,
                                .a_stride = job.input.stride,
                                .b_stride = job.other.stride,
                                .a_type = job.input.type,
                                .b_type = job.other.type,
                                .records = {members, each, true},
                                .out = flags};
    const struct error_stats got = run_slice(cpu, &slice).errors;
    struct error_stats singly = no_errors();
    struct exact_sums want = {0};
    for (size_t i = 0; i < diff->length; i++) {
        if (flags[i / 64] >> i % 64 & 1)
            add_error_at(&slice, i, slice.a_type, slice.b_type, &singly);
        add_to_sums_at(&slice, i, slice.a_type, slice.b_type, &singly.sums);
        for (size_t member = 0; member < each; member++)
            add_exactly(diff, i * diff->step * each + member, &want);
    }
    check_sums(diff, &got.sums, &want);
    check_sums(diff, &singly.sums, &want);
    ck_assert_msg(got.nans == singly.nans, "%s: nans", diff->name);
    ck_assert_msg(
        got.absolute.value == singly.absolute.value && got.absolute.index == singly.absolute.index,
        "%s: max_abs is %a, not %a", diff->name, got.absolute.value, singly.absolute.value);
    ck_assert_msg(
        got.relative.value == singly.relative.value && got.relative.index == singly.relative.index,
        "%s: max_rel is %a, not %a", diff->name, got.relative.value, singly.relative.value);
    program_free(slice.predicate.program);
    free(flags);
}

static struct numbers numbers_new(uniqd_type type, size_t count) {
    return (struct numbers){type, guarded_new(count * type_size(type), true)};
}

static void try_diff(struct backend *cpu, struct rng *rng, uniqd_type a, uniqd_type b,
                     enum shape shape) {
    struct diff diff = {.length = rng_between(rng, 1, rng_one_in(rng, 4) ? 200 : 5000),
                        .members = rng_one_in(rng, 8) ? 3 : 0,
                        .step = rng_one_in(rng, 8) ? 2 : 1,
                        .rtol = rng_one_in(rng, 4) ? 0.02 : 0};
    const size_t count = ((diff.length - 1) * diff.step + 1) * numbers_each(&diff);
    diff.a = numbers_new(a, count);
    diff.b = numbers_new(b, count);
    snprintf(diff.name, sizeof diff.name, "%zu of %s and %s in shape %d", diff.length, type_name(a),
             type_name(b), shape);
    fill(rng, &diff, count, shape);
    check_diff(cpu, &diff);
    guarded_free(diff.a.buffer);
    guarded_free(diff.b.buffer);
}

START_TEST(every_type_in_every_shape) {
    struct backend *cpu = open_cpu(isas[_i], 1);
    if (!cpu) return;
    struct rng rng = rng_for(_i);
    for (size_t i = 0; i < COUNT_OF(types); i++)
        for (enum shape shape = 0; shape < SHAPES; shape++)
            for (int round = 0; round < (type_has_nan(types[i]) ? 4 : 1); round++)
                try_diff(cpu, &rng, types[i], types[i], shape);
    cpu->ops->close(cpu);
}
END_TEST

START_TEST(every_pair_of_types) {
    struct backend *cpu = open_cpu(isas[_i], 1);
    if (!cpu) return;
    struct rng rng = rng_for(_i);
    for (size_t i = 0; i < COUNT_OF(types); i++)
        for (size_t j = 0; j < COUNT_OF(types); j++)
            try_diff(cpu, &rng, types[i], types[j], (enum shape)rng_below(&rng, SHAPES));
    cpu->ops->close(cpu);
}
END_TEST

/* Each pair's gap rounds to 1 in f32, and the last is the largest. */
START_TEST(a_maximum_that_f32_rounds_away) {
    struct backend *cpu = open_cpu(isas[_i], 1);
    if (!cpu) return;
    enum { LENGTH = 4000 };
    const struct diff diff = {numbers_new(UNIQD_F32, LENGTH), numbers_new(UNIQD_F32, LENGTH),
                              LENGTH, .step = 1, .name = "tiny and 1"};
    for (size_t i = 0; i < LENGTH; i++) {
        set_part(diff.a, i, 0, reference_bits(UNIQD_F32, i + 1 < LENGTH ? 0 : -0x1p-40L));
        set_part(diff.b, i, 0, reference_bits(UNIQD_F32, 1));
    }
    check_diff(cpu, &diff);
    guarded_free(diff.a.buffer);
    guarded_free(diff.b.buffer);
    cpu->ops->close(cpu);
}
END_TEST

START_TEST(each_fp8_pattern_against_one) {
    struct backend *cpu = open_cpu(isas[_i], 1);
    if (!cpu) return;
    for (uniqd_type type = UNIQD_F8E4M3; type <= UNIQD_F8E5M2; type++) {
        struct diff diff = {numbers_new(type, 1), numbers_new(type, 1), 1, .step = 1};
        set_part(diff.b, 0, 0, reference_bits(type, 1));
        for (unsigned bits = 0; bits < 256; bits++) {
            snprintf(diff.name, sizeof diff.name, "%s %#x", type_name(type), bits);
            set_part(diff.a, 0, 0, bits);
            check_diff(cpu, &diff);
        }
        guarded_free(diff.a.buffer);
        guarded_free(diff.b.buffer);
    }
    cpu->ops->close(cpu);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("cpu statistics");
    TCase *drawn = test_case(suite, "drawn"), *chosen = test_case(suite, "chosen");
    test_add_rows(drawn, every_type_in_every_shape, isas);
    test_add_rows(drawn, every_pair_of_types, isas);
    test_add_rows(chosen, a_maximum_that_f32_rounds_away, isas);
    test_add_rows(chosen, each_fp8_pattern_against_one, isas);
    return suite;
}
