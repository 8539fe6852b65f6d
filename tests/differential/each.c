/* The cases of one job over many arrays. */
#include <inttypes.h>
#include <stdio.h>

#include "tests/differential/aux_outputs.h"
#include "tests/differential/case_sets.h"
#include "tests/differential/each_case.h"
#include "tests/differential/values.h"

enum { MOST_SOURCES = MAX_PARTS / 2, MOST_UNUSUAL = 24, WIDEST_NUMBER = 16 };

/* How many arrays there are, and the length of what they are cut from. */
struct each_shape {
    uint64_t count, source_length, usual_length;
};

/* A GPU compiles a kernel for most of the unusual signatures, so a test has only a few. */
struct each_sampler {
    struct target *target;
    struct rng *rng;
    struct job_signature unusual[MOST_UNUSUAL];
    uint64_t unusual_count;
};

static struct job_signature unusual_signature(struct rng *rng, uint64_t index) {
    struct job_signature signature = {.a.type = RNG_PICK(rng, types_with_complex)};
    if (index % 3 == 0) signature.b.type = RNG_PICK(rng, types_with_complex);
    if (index % 3 == 1) signature.a = RNG_PICK(rng, all_records);
    signature.a_spacing =
        index % 3 == 2
            ? spacing_for(rng, signature.a, (enum spacing_style)rng_below(rng, PAGES_APART))
            : any_spacing(rng, signature.a, PAGES_APART);
    return signature;
}

static bool suits(const struct job_signature *signature, const uniqd_job *model) {
    const uniqd_predicate *predicate = &model->predicate;
    if (model->equality == UNIQD_BITWISE && signature->b.type) return false;
    if (signature->a.record) return !predicate->comparison && !predicate->text;
    return !type_is_complex(signature->a.type) || predicate->comparison <= UNIQD_NE;
}

static struct job_signature any_signature(const struct each_sampler *sampler,
                                          const uniqd_job *model) {
    static const uniqd_type floats[] = {UNIQD_F32, UNIQD_BF16, UNIQD_F16, UNIQD_F64};
    struct rng *rng = sampler->rng;
    const struct job_signature *unusual = &sampler->unusual[rng_below(rng, sampler->unusual_count)];
    const bool is_tolerant = model->rtol != 0 || model->atol != 0;
    if (is_real_gpu(sampler->target) && (is_tolerant || model->predicate.text))
        return (struct job_signature){.a.type = RNG_PICK(rng, floats)};
    if (rng_one_in(rng, 3) && suits(unusual, model)) return *unusual;
    return (struct job_signature){.a.type = RNG_PICK(rng, all_types)};
}

/* Counts and diffs have their hits all over, so that many arrays get some. */
static void generate_source(struct job_case *source, struct rng *rng, uniqd_operation operation,
                            struct case_spec spec) {
    spec.form.operation = takes_two_arrays(operation) ? UNIQD_OP_DIFF : UNIQD_OP_COUNT;
    spec.has_magnitudes = operation == UNIQD_OP_DIFF && rng_one_in(rng, 2);
    spec.length = MIN(spec.length, 8 * spec.length / dtype_size(spec.signature.a));
    generate_case(source, rng, &spec);
}

static struct job_signature first_signature(struct rng *rng, uniqd_operation operation) {
    struct job_signature signature = {.a.type = RNG_PICK(rng, all_types)};
    const bool is_special = rng_one_in(rng, 4);
    if (is_special) signature.a.type = rng_one_in(rng, 2) ? UNIQD_F32 : UNIQD_BF16;
    if (!takes_two_arrays(operation)) signature.function = is_special ? &not_finite_function : NULL;
    else if (is_special) signature.tolerant = true;
    else signature.equality = any_equality(rng);
    return signature;
}

/* With an odd stride, only some elements are aligned as a first one must be. */
static uint64_t any_start(struct rng *rng, const struct job_case *job_case, unsigned part,
                          uint64_t last) {
    const int64_t stride = job_case->layouts[ROLE_COUNT + part].spacing.stride;
    const uint64_t start = rng_below(rng, last + 1);
    return stride || rng_one_in(rng, 3) ? start - start % WIDEST_NUMBER : start;
}

static void cut_array(struct job_case *job_case, struct rng *rng, uint64_t array, unsigned part,
                      const struct each_shape *shape, bool has_unequal_lengths) {
    const uint64_t whole = job_case->parts[part].array.length, usual = shape->usual_length;
    const uint64_t lengths[] = {0, 1, rng_below(rng, usual), length_around(rng, usual),
                                length_around(rng, usual)};
    uint64_t length = rng_below(rng, shape->count) < 2 ? whole : RNG_PICK(rng, lengths);
    length = MIN(length, whole);
    const struct piece piece = {part, any_start(rng, job_case, part, whole - length)};
    uint64_t sides[] = {length, length};
    if (has_unequal_lengths && rng_one_in(rng, shape->count / 2 + 1)) {
        const uint64_t side = rng_below(rng, 2);
        sides[side] = rng_one_in(rng, 2) ? length - (length > 0) : rng_below(rng, length);
    }
    each_case_cut(job_case, array, piece, sides[0], sides[1]);
}

static void try_shape(const struct each_sampler *sampler, uniqd_operation operation,
                      const struct each_shape *shape) {
    struct rng *rng = sampler->rng;
    const uint64_t most_sources = shape->source_length > 8 * KIB ? 3 : MOST_SOURCES;
    const uint64_t wanted = rng_between(rng, 1, rng_one_in(rng, 4) ? most_sources : 3);
    const uint64_t sources = MIN(wanted, shape->count);
    struct job_case job_case, source;
    struct case_spec spec = {.signature = first_signature(rng, operation),
                             .length = shape->source_length};
    generate_source(&source, rng, operation, spec);
    each_case_init(&job_case, &source.job, operation, shape->count);
    snprintf(job_case.name, sizeof job_case.name, "%" PRIu64 " arrays, first of %.100s",
             shape->count, source.name);
    if (!sources) job_case_free(&source);
    spec.model = &job_case.job;
    unsigned parts[MOST_SOURCES];
    for (uint64_t i = 0; i < sources; i++) {
        spec.signature = any_signature(sampler, spec.model);
        if (i) generate_source(&source, rng, operation, spec);
        parts[i] = each_case_add_source(&job_case, &source);
    }
    const bool has_unequal_lengths =
        takes_two_arrays(operation) && operation != UNIQD_OP_DIFF && rng_one_in(rng, 3);
    /* The first arrays use each source in turn, so the job has them all, and in their order. */
    for (uint64_t i = 0; i < shape->count; i++)
        cut_array(&job_case, rng, i, parts[i < sources ? i : rng_below(rng, sources)], shape,
                  has_unequal_lengths);
    if (!sources || !rng_one_in(rng, 5)) each_case_add_results(&job_case, rng);
    try_case(sampler->target, rng, &job_case, rng_one_in(rng, 2));
}

void try_each(struct target *target, struct rng *rng) {
    static const uniqd_operation operations[] = {UNIQD_OP_DIFF, UNIQD_OP_COUNT, UNIQD_OP_MISMATCH,
                                                 UNIQD_OP_FIND, UNIQD_OP_EQUAL};
    static const struct each_shape shapes[] = {{0, 64, 8},      {1, 5000, 64},     {2, 3, 2},
                                               {5, 5000, 1024}, {12, 40000, 4096}, {33, 3000, 256},
                                               {257, 2000, 64}, {65, 10, 2},       {3000, 2000, 8}};
    const bool is_large = is_real_gpu(target) && !target->has_short_slices;
    const struct each_shape longest = {6, is_large ? 3 << 20 : 300000, is_large ? 1 << 19 : 20000};
    struct each_sampler sampler = {target, rng,
                                   .unusual_count = is_real_gpu(target)
                                                        ? MIN(2 + test_rounds() / 2, MOST_UNUSUAL)
                                                        : MOST_UNUSUAL};
    for (uint64_t i = 0; i < sampler.unusual_count; i++)
        sampler.unusual[i] = unusual_signature(rng, i);
    for (uint64_t round = 0; round < divide_up(rounds_for(target), 2); round++) {
        for (size_t i = 0; i < COUNT_OF(shapes) * COUNT_OF(operations); i++)
            try_shape(&sampler, operations[i % COUNT_OF(operations)],
                      &shapes[i / COUNT_OF(operations)]);
        try_shape(&sampler, UNIQD_OP_DIFF, &longest);
        try_shape(&sampler, RNG_PICK(rng, operations), &longest);
    }
}
