#include "tests/differential/generate.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/differential/aux_outputs.h"
#include "tests/differential/guarded_array.h"
#include "tests/differential/keys.h"
#include "tests/differential/magnitudes.h"
#include "tests/differential/reference_set.h"
#include "tests/differential/row_keys.h"
#include "tests/differential/value_pool.h"
#include "tests/differential/values.h"

/* Slices start at multiples of this many elements. */
enum { SLICE_QUANTUM = 4096, MAX_GUARD_BYTES = 256, ATTEMPTS = 6 };

struct case_generator {
    struct rng *rng;
    struct job_case *job_case;
    const struct job_signature *signature;
    const uniqd_job *model;
    uint64_t length;
    struct oracle oracle;
    struct value_pool pool;
    struct choice hits, misses; /* of a unary predicate */
};

static bool tests_each_element(const uniqd_job *job) {
    return job->set.type || has_unary_predicate(job->operation);
}

static void put_input(const struct case_generator *gen, uint64_t index, unsigned entry) {
    const size_t size = gen->oracle.a.size;
    element_copy((char *)gen->job_case->job.input.data + index * size, gen->pool.a[entry], size);
}

static void put_other(const struct case_generator *gen, uint64_t index, unsigned entry) {
    const size_t size = gen->oracle.b.size;
    element_copy((char *)gen->job_case->job.other.data + index * size, gen->pool.b[entry], size);
}

static unsigned any_entry(const struct case_generator *gen) {
    return choose(gen->rng, &gen->pool.all, 0);
}

static void name_case(const struct case_generator *gen, const char *shape, uint64_t figure) {
    snprintf(gen->job_case->name, sizeof gen->job_case->name, "%s, %s %" PRIu64, gen->pool.name,
             shape, figure);
}

static void choose_comparison(const struct case_generator *gen) {
    const struct member only = gen->oracle.a.members[0];
    const uint64_t bits = member_get(gen->pool.a[any_entry(gen)], only);
    const uniqd_scalar value =
        rng_one_in(gen->rng, 3) ? edge_scalar(gen->rng) : scalar_near(gen->rng, only.type, bits);
    choose_predicate(gen->rng, value, &gen->job_case->job);
}

/* Often one that some pair of entries only just meets, or only just misses. */
static void choose_tolerance(const struct case_generator *gen) {
    struct rng *rng = gen->rng;
    const char *a = gen->pool.a[any_entry(gen)], *b = gen->pool.b[any_entry(gen)];
    const struct distance distance = oracle_distance(&gen->oracle, a, b);
    const double gap = distance.absolute, ratio = distance.relative;
    const double pairs[][2] = {{0, gap},
                               {0, nextafter(gap, 0)},
                               {ratio, 0},
                               {1e-5, 1e-8},
                               {nextafter(ratio, 0), 0},
                               {ratio / 2, gap / 2},
                               {0.25, 0},
                               {0.1, 1},
                               {1, 0.5}};
    const double *pair = RNG_PICK(rng, pairs);
    const bool usable = pair[0] + pair[1] > 0 && isfinite(pair[0] + pair[1]);
    gen->job_case->job.rtol = usable ? pair[0] : 0;
    gen->job_case->job.atol = usable ? pair[1] : 2;
}

/* Some of the pool's entries, each any number of times. */
static void fill_set_from_pool(const struct case_generator *gen) {
    const uniqd_array *set = &gen->job_case->job.set;
    const size_t size = gen->oracle.b.size;
    struct choice some = gen->pool.all;
    some.count = (unsigned)rng_between(gen->rng, 1, some.count);
    for (uint64_t i = 0; i < set->length; i++)
        element_copy((char *)set->data + i * size, gen->pool.b[choose(gen->rng, &some, 0)], size);
}

static void choose_case_predicate(struct case_generator *gen) {
    static const int64_t parameters[] = {1, 2, 3, 4, 7, 12, 0, -3};
    struct job_case *job_case = gen->job_case;
    const struct job_signature *signature = gen->signature;
    const uniqd_operation operation = job_case->job.operation;
    if (gen->model) {
        job_case->job.predicate = gen->model->predicate;
        job_case->job.equality = gen->model->equality;
        job_case->job.rtol = gen->model->rtol;
        job_case->job.atol = gen->model->atol;
    } else if (job_case->job.set.type) {
        job_case->job.equality = signature->equality;
        fill_set_from_pool(gen);
    } else if (signature->function) {
        job_case->parameter = uniqd_int(RNG_PICK(gen->rng, parameters));
        job_case->job.predicate =
            (uniqd_predicate){.text = signature->function->text,
                              .parameters = &job_case->parameter,
                              .parameter_count = !!strchr(signature->function->text, '$')};
    } else if (has_unary_predicate(operation)) {
        const uniqd_type type = array_value_type(&job_case->job.input);
        if (type != UNIQD_RECORD && type != UNIQD_TEXT) choose_comparison(gen);
    } else if (operation != UNIQD_OP_COPY) {
        job_case->job.equality = signature->equality;
        if (signature->tolerant) choose_tolerance(gen);
    }
    oracle_init(&gen->oracle, &job_case->job);
}

static bool sort_by_predicate(struct case_generator *gen) {
    struct reference_set set = reference_set_open(&gen->job_case->job, &gen->oracle);
    gen->hits.count = gen->misses.count = 0;
    for (unsigned entry = 0; entry < gen->pool.all.count; entry++) {
        const bool passes = reference_set_passes(&set, gen->pool.a[entry]);
        choice_add(passes ? &gen->hits : &gen->misses, entry);
    }
    reference_set_close(&set);
    return gen->hits.count && gen->misses.count;
}

/* Mostly until the predicate tells some elements from others. */
static void choose_pool_and_predicate(struct case_generator *gen) {
    const bool is_unary = tests_each_element(&gen->job_case->job);
    oracle_init(&gen->oracle, &gen->job_case->job);
    for (uint64_t left = is_unary ? rng_between(gen->rng, 1, ATTEMPTS) : ATTEMPTS; left; left--) {
        value_pool_fill(&gen->pool, gen->rng, &gen->oracle);
        choose_case_predicate(gen);
        if (is_unary ? sort_by_predicate(gen) : value_pool_classify(&gen->pool, &gen->oracle))
            return;
    }
}

/* An index at which something ends or begins, or any. One past the end plants nothing. */
static uint64_t choose_hit(const struct case_generator *gen) {
    struct rng *rng = gen->rng;
    const uint64_t length = gen->length;
    const uint64_t anywhere = rng_below(rng, length);
    const uint64_t power = UINT64_C(1) << rng_below(rng, 64 - __builtin_clzll(anywhere | 1));
    const uint64_t misalignment = gen->job_case->layouts[ROLE_INPUT].before.length;
    const uint64_t edges[] = {0,
                              length - 1,
                              length - 1,
                              anywhere,
                              anywhere / power * power,
                              anywhere / power * power - misalignment % power,
                              anywhere / SLICE_QUANTUM * SLICE_QUANTUM};
    static const int nudges[] = {0, 0, 0, -1, 1};
    const uint64_t edge = RNG_PICK(rng, edges);
    const uint64_t hit = edge + (uint64_t)RNG_PICK(rng, nudges);
    return rng_one_in(rng, 8) ? length : MIN(hit, length);
}

/* The first hit, and one in how many of the later elements is another; 0 for none. */
struct hit_pattern {
    uint64_t first, rarity;
};

/* Most searches have one hit. In the rest, later ones race with it. */
static struct hit_pattern choose_hit_pattern(const struct case_generator *gen) {
    static const uint64_t rarities[] = {0, 1, 2, 2, 16, 16, 100, 3000};
    struct rng *rng = gen->rng;
    const uniqd_job *job = &gen->job_case->job;
    struct hit_pattern hit_pattern = {.first = choose_hit(gen)};
    if (job_has_rows(job) || job->operation == UNIQD_OP_COUNT || job->operation == UNIQD_OP_ISIN ||
        job->operation == UNIQD_OP_SELECT || job->operation == UNIQD_OP_DIFF) {
        hit_pattern.rarity = RNG_PICK(rng, rarities);
        if (!rng_one_in(rng, 4)) hit_pattern.first = rng_below(rng, hit_pattern.rarity);
    } else if (rng_one_in(rng, 4)) hit_pattern.rarity = 16;
    if (job->operation == UNIQD_OP_EQUAL && rng_one_in(rng, 3)) hit_pattern.first = gen->length;
    name_case(gen, "the first hit planted at", hit_pattern.first);
    return hit_pattern;
}

static bool is_hit(const struct case_generator *gen, struct hit_pattern hit_pattern,
                   uint64_t index) {
    return index == hit_pattern.first || (hit_pattern.rarity && index > hit_pattern.first &&
                                          rng_one_in(gen->rng, hit_pattern.rarity));
}

static void fill_runs(const struct case_generator *gen) {
    static const uint64_t mean_lengths[] = {1, 1, 2, 2, 3, 8, 64, 1000, 50000};
    const struct value_pool *pool = &gen->pool;
    const uint64_t mean = RNG_PICK(gen->rng, mean_lengths);
    /* So that in place, long spans move by a few elements or not at all. */
    const bool rare_repeats = mean == 1 && rng_one_in(gen->rng, 2);
    name_case(gen, rare_repeats ? "rare repeats in runs of" : "runs of about", mean);
    unsigned entry = any_entry(gen);
    for (uint64_t i = 0; i < gen->length; i++) {
        put_input(gen, i, entry);
        const bool ends =
            rare_repeats ? !rng_one_in(gen->rng, gen->length / 4 + 1) : rng_one_in(gen->rng, mean);
        entry = choose(gen->rng, ends ? &pool->different[entry] : &pool->same[entry], entry);
    }
}

static void fill_with_hits(const struct case_generator *gen) {
    const struct hit_pattern hit_pattern = choose_hit_pattern(gen);
    for (uint64_t i = 0; i < gen->length; i++)
        put_input(gen, i,
                  choose(gen->rng, is_hit(gen, hit_pattern, i) ? &gen->hits : &gen->misses, 0));
}

static void fill_with_differences(const struct case_generator *gen) {
    struct rng *rng = gen->rng;
    const struct value_pool *pool = &gen->pool;
    const struct hit_pattern hit_pattern = choose_hit_pattern(gen);
    /* The largest errors come from few entries, so most of the array leaves those out. */
    struct choice common = pool->all;
    common.count = (unsigned)rng_between(rng, 1, common.count);
    for (uint64_t i = 0; i < MAX(gen->length, gen->job_case->job.other.length); i++) {
        const bool differs = is_hit(gen, hit_pattern, i);
        const struct choice *odd = rng_one_in(rng, gen->length / 8) ? &pool->all : &common;
        const unsigned entry = choose(rng, differs ? odd : &pool->matched, 0);
        const struct choice *partners = differs ? pool->different : pool->same;
        if (i < gen->length) put_input(gen, i, entry);
        if (i < gen->job_case->job.other.length)
            put_other(gen, i, choose(rng, &partners[entry], 0));
    }
}

static void fill_with_repeats(const struct case_generator *gen) {
    struct rng *rng = gen->rng;
    const struct value_pool *pool = &gen->pool;
    struct hit_pattern hit_pattern = choose_hit_pattern(gen);
    hit_pattern.first = MAX(hit_pattern.first, 1);
    unsigned entry = choose(rng, &pool->matched, 0);
    for (uint64_t i = 0; i < gen->length; i++) {
        const struct choice *next = is_hit(gen, hit_pattern, i) ? pool->same : pool->different;
        if (i) entry = choose(rng, &next[entry], entry);
        put_input(gen, i, entry);
    }
}

static void fill(const struct case_generator *gen, const struct case_spec *spec) {
    const uniqd_operation operation = gen->job_case->job.operation;
    if (spec->has_bit_patterns) fill_with_bit_patterns(gen->job_case, gen->rng);
    else if (spec->has_magnitudes) fill_with_magnitudes(gen->job_case, gen->rng);
    else if (spec->whole_row_length) fill_whole_rows(gen->job_case, gen->rng, &gen->pool);
    else if (spec->keys) fill_with_keys(gen->job_case, gen->rng, spec->keys);
    else if (tests_each_element(&gen->job_case->job)) fill_with_hits(gen);
    else if (takes_two_arrays(operation)) fill_with_differences(gen);
    else if (operation == UNIQD_OP_ADJACENT_FIND) fill_with_repeats(gen);
    else fill_runs(gen);
}

static void add_other(const struct case_generator *gen) {
    const struct job_signature *signature = gen->signature;
    const uniqd_job *job = &gen->job_case->job;
    const uint64_t length = gen->length;
    const uint64_t odd_lengths[] = {0, length / 2, length - (length > 0), length + 1};
    const bool odd =
        job->operation != UNIQD_OP_DIFF && !job_has_rows(job) && rng_one_in(gen->rng, 6);
    job_case_add_array(gen->job_case, ROLE_OTHER, signature->b.type ? signature->b : signature->a,
                       odd ? RNG_PICK(gen->rng, odd_lengths) : length);
    gen->job_case->layouts[ROLE_OTHER].spacing = signature->b_spacing;
}

static void add_set(const struct case_generator *gen, const struct case_spec *spec) {
    const struct job_signature *signature = gen->signature;
    const uint64_t keys = spec->has_bit_patterns ? gen->length : spec->keys;
    const uint64_t few[] = {0, 1, 2, 5, 31, 33, 64, 300}, many[] = {keys / 8, keys / 2, keys};
    job_case_add_array(gen->job_case, ROLE_SET, signature->b.type ? signature->b : signature->a,
                       keys ? RNG_PICK(gen->rng, many) : RNG_PICK(gen->rng, few));
    gen->job_case->layouts[ROLE_SET].spacing = signature->b_spacing;
    gen->job_case->job.invert = rng_one_in(gen->rng, 3);
}

/* Often a count that some values only just reach. */
static void choose_distinct_options(const struct case_generator *gen,
                                    const struct case_spec *spec) {
    const uint64_t mean = gen->length / (spec->keys ? spec->keys : gen->pool.all.count);
    const uint64_t counts[] = {
        1, 2, 2, 3, mean, mean, mean + 1, gen->length, (UINT64_C(1) << 32) + 1, UINT64_MAX};
    gen->job_case->job.unsorted = spec->is_hashed || rng_one_in(gen->rng, 3);
    if (rng_one_in(gen->rng, spec->is_hashed ? 8 : 4))
        gen->job_case->job.min_count = RNG_PICK(gen->rng, counts);
}

static void choose_min_length(const struct case_generator *gen) {
    const uint64_t lengths[] = {1,  2,  2,   3,    4,    8,          63,
                                64, 65, 513, 2049, 9000, UINT64_MAX, gen->length};
    gen->job_case->job.min_length = RNG_PICK(gen->rng, lengths);
}

static void choose_guard(struct rng *rng, struct guard *guard, size_t size) {
    const uint64_t longest = divide_up(MAX_GUARD_BYTES, size);
    const uint64_t lengths[] = {0, 1, longest, rng_below(rng, longest), rng_below(rng, longest)};
    guard->length = RNG_PICK(rng, lengths);
    rng_fill(rng, guard->element, size);
}

void choose_slot_guards(struct job_case *job_case, struct rng *rng, unsigned slot) {
    const size_t size = element_size(slot_array(job_case, slot));
    choose_guard(rng, &job_case->layouts[slot].before, size);
    choose_guard(rng, &job_case->layouts[slot].after, size);
}

static void choose_guards(const struct case_generator *gen, unsigned roles) {
    FOR_EACH_ROLE_IN (role, roles) choose_slot_guards(gen->job_case, gen->rng, role);
}

/* Guards that are hits, or that continue the first and last runs, mislead a kernel that looks. */
static void poison_guards(const struct case_generator *gen) {
    const size_t size = gen->oracle.a.size;
    const char *first = gen->pool.a[choose(gen->rng, &gen->hits, any_entry(gen))];
    const char *last = first;
    if (!gen->hits.count && gen->length && rng_one_in(gen->rng, 2)) {
        first = gen->job_case->job.input.data;
        last = first + (gen->length - 1) * size;
    }
    memcpy(gen->job_case->layouts[ROLE_INPUT].before.element, first, size);
    memcpy(gen->job_case->layouts[ROLE_INPUT].after.element, last, size);
    struct array_layout *set = &gen->job_case->layouts[ROLE_SET];
    memcpy(set->before.element, gen->pool.b[any_entry(gen)], gen->oracle.b.size);
    memcpy(set->after.element, gen->pool.b[any_entry(gen)], gen->oracle.b.size);
}

void generate_case(struct job_case *job_case, struct rng *rng, const struct case_spec *spec) {
    const struct job_signature *signature = &spec->signature;
    const uniqd_operation operation = spec->form.operation;
    *job_case = (struct job_case){.job = UNIQD_JOB(.operation = operation),
                                  .layouts[ROLE_INPUT].spacing = signature->a_spacing};
    struct case_generator gen = {
        rng, job_case, signature, spec->model,
        .length = (spec->whole_row_length ? add_whole_rows : add_rows)(job_case, rng, spec)};
    job_case_add_array(job_case, ROLE_INPUT, signature->a, gen.length);
    if (takes_two_arrays(operation)) add_other(&gen);
    if (spec->has_set || operation == UNIQD_OP_ISIN) add_set(&gen, spec);
    const unsigned inputs = job_roles(&job_case->job);
    choose_guards(&gen, inputs);

    choose_pool_and_predicate(&gen);
    fill(&gen, spec);
    settle_overlaps(&job_case->job.input, signature->a_spacing);
    if (job_case->job.other.type) settle_overlaps(&job_case->job.other, signature->b_spacing);
    if (job_case->job.set.type) {
        if (spec->keys || spec->has_bit_patterns) fill_set_from_input(job_case, rng);
        settle_overlaps(&job_case->job.set, signature->b_spacing);
    }
    poison_guards(&gen);

    const bool has_runs = operation == UNIQD_OP_UNIQUE || operation == UNIQD_OP_UNIQUE_COUNT;
    if (spec->has_aux && has_runs && rng_one_in(rng, 3)) choose_min_length(&gen);
    if (spec->has_aux && operation == UNIQD_OP_DISTINCT) choose_distinct_options(&gen, spec);
    add_outputs(job_case, rng, spec);
    choose_guards(&gen, job_roles(&job_case->job) & ~inputs);
    if (spec->rows == BAD_OFFSETS && job_case->job.offsets.type) corrupt_offsets(job_case, rng);
}
