#include "tests/differential/generate.h"

#include <inttypes.h>
#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/differential/extras.h"
#include "tests/differential/keys.h"
#include "tests/differential/palette.h"
#include "tests/differential/place.h"
#include "tests/differential/values.h"

/* Slices start at multiples of this many elements. */
enum { SLICE_QUANTUM = 4096, MAX_GUARD_BYTES = 256, ATTEMPTS = 6 };

struct maker {
    struct rng *rng;
    struct trial *trial;
    const struct subject *subject;
    uint64_t length;
    struct judge judge;
    struct palette palette;
    struct choice hits, misses; /* of a test of one element */
};

static void put_input(const struct maker *maker, uint64_t index, unsigned entry) {
    const size_t size = maker->judge.a.size;
    element_copy((char *)maker->trial->job.input.data + index * size, maker->palette.a[entry],
                 size);
}

static void put_other(const struct maker *maker, uint64_t index, unsigned entry) {
    const size_t size = maker->judge.b.size;
    element_copy((char *)maker->trial->job.other.data + index * size, maker->palette.b[entry],
                 size);
}

static unsigned any_entry(const struct maker *maker) {
    return choose(maker->rng, &maker->palette.all, 0);
}

static void name_trial(const struct maker *maker, const char *shape, uint64_t figure) {
    snprintf(maker->trial->name, sizeof maker->trial->name, "%s, %s %" PRIu64, maker->palette.name,
             shape, figure);
}

static void choose_comparison(const struct maker *maker) {
    const struct member only = maker->judge.a.members[0];
    const uint64_t bits = member_get(maker->palette.a[any_entry(maker)], only);
    const uniqd_scalar value = rng_one_in(maker->rng, 3) ? edge_scalar(maker->rng)
                                                         : scalar_near(maker->rng, only.type, bits);
    choose_predicate(maker->rng, value, &maker->trial->job);
}

/* Often one that some pair of entries only just meets, or only just misses. */
static void choose_tolerance(const struct maker *maker) {
    struct rng *rng = maker->rng;
    const char *a = maker->palette.a[any_entry(maker)], *b = maker->palette.b[any_entry(maker)];
    const struct distance distance = judge_distance(&maker->judge, a, b);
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
    maker->trial->job.rtol = usable ? pair[0] : 0;
    maker->trial->job.atol = usable ? pair[1] : 2;
}

static void choose_test(struct maker *maker) {
    static const int64_t parameters[] = {1, 2, 3, 4, 7, 12, 0, -3};
    struct trial *trial = maker->trial;
    const struct subject *subject = maker->subject;
    const uniqd_operation operation = trial->job.operation;
    if (subject->twin) {
        trial->parameter = uniqd_int(RNG_PICK(maker->rng, parameters));
        trial->job.predicate =
            (uniqd_predicate){.text = subject->twin->text,
                              .parameters = &trial->parameter,
                              .parameter_count = !!strchr(subject->twin->text, '$')};
    } else if (tests_one_element(operation)) {
        if (!subject->a.record) choose_comparison(maker);
    } else if (operation != UNIQD_OP_COPY) {
        trial->job.equality = subject->equality;
        if (subject->tolerant) choose_tolerance(maker);
    }
    judge_init(&maker->judge, &trial->job);
}

static bool sort_by_predicate(struct maker *maker) {
    maker->hits.count = maker->misses.count = 0;
    for (unsigned entry = 0; entry < maker->palette.all.count; entry++) {
        const bool passes = judge_passes(&maker->judge, maker->palette.a[entry]);
        choice_add(passes ? &maker->hits : &maker->misses, entry);
    }
    return maker->hits.count && maker->misses.count;
}

/* Mostly until the test tells some elements from others. */
static void choose_palette_and_test(struct maker *maker) {
    const bool about_one = tests_one_element(maker->trial->job.operation);
    judge_init(&maker->judge, &maker->trial->job);
    for (uint64_t left = about_one ? rng_between(maker->rng, 1, ATTEMPTS) : ATTEMPTS; left;
         left--) {
        palette_mix(&maker->palette, maker->rng, &maker->judge);
        choose_test(maker);
        if (about_one ? sort_by_predicate(maker) : palette_sort(&maker->palette, &maker->judge))
            return;
    }
}

/* An index at which something ends or begins, or any. One past the end plants nothing. */
static uint64_t choose_hit(const struct maker *maker) {
    struct rng *rng = maker->rng;
    const uint64_t length = maker->length;
    const uint64_t anywhere = rng_below(rng, length);
    const uint64_t power = UINT64_C(1) << rng_below(rng, 64 - __builtin_clzll(anywhere | 1));
    const uint64_t misalignment = maker->trial->layouts[ROLE_INPUT].before.length;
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
struct planting {
    uint64_t first, rarity;
};

/* Most searches have one hit. In the rest, later ones race with it. */
static struct planting choose_planting(const struct maker *maker) {
    static const uint64_t rarities[] = {0, 1, 2, 2, 16, 16, 100, 3000};
    struct rng *rng = maker->rng;
    const uniqd_job *job = &maker->trial->job;
    struct planting planting = {.first = choose_hit(maker)};
    if (job_has_rows(job) || job->operation == UNIQD_OP_COUNT ||
        job->operation == UNIQD_OP_SELECT || job->operation == UNIQD_OP_DIFF) {
        planting.rarity = RNG_PICK(rng, rarities);
        if (!rng_one_in(rng, 4)) planting.first = rng_below(rng, planting.rarity);
    } else if (rng_one_in(rng, 4)) planting.rarity = 16;
    if (job->operation == UNIQD_OP_EQUAL && rng_one_in(rng, 3)) planting.first = maker->length;
    name_trial(maker, "the first hit planted at", planting.first);
    return planting;
}

static bool is_hit(const struct maker *maker, struct planting planting, uint64_t index) {
    return index == planting.first ||
           (planting.rarity && index > planting.first && rng_one_in(maker->rng, planting.rarity));
}

static void fill_runs(const struct maker *maker) {
    static const uint64_t mean_lengths[] = {1, 1, 2, 2, 3, 8, 64, 1000, 50000};
    const struct palette *palette = &maker->palette;
    const uint64_t mean = RNG_PICK(maker->rng, mean_lengths);
    /* So that in place, long stretches move by a few elements or not at all. */
    const bool rare_repeats = mean == 1 && rng_one_in(maker->rng, 2);
    name_trial(maker, rare_repeats ? "rare repeats in runs of" : "runs of about", mean);
    unsigned entry = any_entry(maker);
    for (uint64_t i = 0; i < maker->length; i++) {
        put_input(maker, i, entry);
        const bool ends = rare_repeats ? !rng_one_in(maker->rng, maker->length / 4 + 1)
                                       : rng_one_in(maker->rng, mean);
        entry =
            choose(maker->rng, ends ? &palette->different[entry] : &palette->same[entry], entry);
    }
}

static void fill_with_hits(const struct maker *maker) {
    const struct planting planting = choose_planting(maker);
    for (uint64_t i = 0; i < maker->length; i++)
        put_input(
            maker, i,
            choose(maker->rng, is_hit(maker, planting, i) ? &maker->hits : &maker->misses, 0));
}

static void fill_with_differences(const struct maker *maker) {
    struct rng *rng = maker->rng;
    const struct palette *palette = &maker->palette;
    const struct planting planting = choose_planting(maker);
    /* The largest errors come from few entries, so most of the array leaves those out. */
    struct choice common = palette->all;
    common.count = (unsigned)rng_between(rng, 1, common.count);
    for (uint64_t i = 0; i < MAX(maker->length, maker->trial->job.other.length); i++) {
        const bool differs = is_hit(maker, planting, i);
        const struct choice *odd = rng_one_in(rng, maker->length / 8) ? &palette->all : &common;
        const unsigned entry = choose(rng, differs ? odd : &palette->matched, 0);
        const struct choice *partners = differs ? palette->different : palette->same;
        if (i < maker->length) put_input(maker, i, entry);
        if (i < maker->trial->job.other.length)
            put_other(maker, i, choose(rng, &partners[entry], 0));
    }
}

static void fill_with_repeats(const struct maker *maker) {
    struct rng *rng = maker->rng;
    const struct palette *palette = &maker->palette;
    struct planting planting = choose_planting(maker);
    planting.first = MAX(planting.first, 1);
    unsigned entry = choose(rng, &palette->matched, 0);
    for (uint64_t i = 0; i < maker->length; i++) {
        const struct choice *next = is_hit(maker, planting, i) ? palette->same : palette->different;
        if (i) entry = choose(rng, &next[entry], entry);
        put_input(maker, i, entry);
    }
}

static void fill(const struct maker *maker, uint64_t keys) {
    const uniqd_operation operation = maker->trial->job.operation;
    if (keys) fill_with_keys(maker->trial, maker->rng, keys);
    else if (tests_one_element(operation)) fill_with_hits(maker);
    else if (takes_two_arrays(operation)) fill_with_differences(maker);
    else if (operation == UNIQD_OP_ADJACENT_FIND) fill_with_repeats(maker);
    else fill_runs(maker);
}

static void add_other(const struct maker *maker) {
    const struct subject *subject = maker->subject;
    const uniqd_job *job = &maker->trial->job;
    const uint64_t length = maker->length;
    const uint64_t odd_lengths[] = {0, length / 2, length - (length > 0), length + 1};
    const bool odd =
        job->operation != UNIQD_OP_DIFF && !job_has_rows(job) && rng_one_in(maker->rng, 6);
    trial_add_array(maker->trial, ROLE_OTHER, subject->b.type ? subject->b : subject->a,
                    odd ? RNG_PICK(maker->rng, odd_lengths) : length);
    maker->trial->layouts[ROLE_OTHER].spacing = subject->b_spacing;
}

static void choose_min_length(const struct maker *maker) {
    const uint64_t lengths[] = {1,  2,  2,   3,    4,    8,          63,
                                64, 65, 513, 2049, 9000, UINT64_MAX, maker->length};
    maker->trial->job.min_length = RNG_PICK(maker->rng, lengths);
}

static void choose_guard(struct rng *rng, struct guard *guard, size_t size) {
    const uint64_t longest = divide_up(MAX_GUARD_BYTES, size);
    const uint64_t lengths[] = {0, 1, longest, rng_below(rng, longest), rng_below(rng, longest)};
    guard->length = RNG_PICK(rng, lengths);
    rng_fill(rng, guard->element, size);
}

static void choose_guards(const struct maker *maker, unsigned roles) {
    FOR_EACH_ROLE (role) {
        if (!(roles >> role & 1)) continue;
        const size_t size = element_size(job_array(&maker->trial->job, role));
        choose_guard(maker->rng, &maker->trial->layouts[role].before, size);
        choose_guard(maker->rng, &maker->trial->layouts[role].after, size);
    }
}

/* Guards that are hits, or that continue the first and last runs, mislead a kernel that looks. */
static void bait_guards(const struct maker *maker) {
    const size_t size = maker->judge.a.size;
    const char *first = maker->palette.a[choose(maker->rng, &maker->hits, any_entry(maker))];
    const char *last = first;
    if (!maker->hits.count && maker->length && rng_one_in(maker->rng, 2)) {
        first = maker->trial->job.input.data;
        last = first + (maker->length - 1) * size;
    }
    memcpy(maker->trial->layouts[ROLE_INPUT].before.element, first, size);
    memcpy(maker->trial->layouts[ROLE_INPUT].after.element, last, size);
}

void generate_trial(struct trial *trial, struct rng *rng, const struct recipe *recipe) {
    const struct subject *subject = &recipe->subject;
    const uniqd_operation operation = recipe->form.operation;
    *trial = (struct trial){.job = UNIQD_JOB(.operation = operation),
                            .layouts[ROLE_INPUT].spacing = subject->a_spacing};
    struct maker maker = {rng, trial, subject, .length = add_rows(trial, rng, recipe)};
    trial_add_array(trial, ROLE_INPUT, subject->a, maker.length);
    if (takes_two_arrays(operation)) add_other(&maker);
    const unsigned inputs = job_roles(&trial->job);
    choose_guards(&maker, inputs);

    choose_palette_and_test(&maker);
    fill(&maker, recipe->keys);
    settle_overlaps(&trial->job.input, subject->a_spacing);
    if (trial->job.other.type) settle_overlaps(&trial->job.other, subject->b_spacing);
    bait_guards(&maker);

    const bool has_runs = operation == UNIQD_OP_UNIQUE || operation == UNIQD_OP_UNIQUE_COUNT;
    if (recipe->has_extras && has_runs && rng_one_in(rng, 3)) choose_min_length(&maker);
    add_outputs(trial, rng, recipe);
    choose_guards(&maker, job_roles(&trial->job) & ~inputs);
    if (recipe->rows == BAD_OFFSETS && trial->job.offsets.type) spoil_offsets(trial, rng);
}
