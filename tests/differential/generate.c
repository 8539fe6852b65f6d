#include "tests/differential/generate.h"

#include <inttypes.h>
#include <stdio.h>

#include "proto/names.h"
#include "tests/differential/palette.h"
#include "tests/differential/reference.h"
#include "tests/differential/values.h"

/* Slices start at multiples of this many elements. */
enum { SLICE_QUANTUM = 4096, MAX_GUARD_BYTES = 256 };

struct maker {
    struct rng *rng;
    struct trial *trial;
    uniqd_type type;
    size_t width;
    uint64_t length;
    struct palette palette;
};

static void put(const struct maker *maker, const uniqd_array *array, uint64_t index,
                unsigned entry) {
    element_set(array->data, maker->width, index, maker->palette.bits[entry]);
}

static uint64_t any_bits(const struct maker *maker) {
    return maker->palette.bits[choose(maker->rng, &maker->palette.all, 0)];
}

static void name_trial(const struct maker *maker, const char *shape, uint64_t figure) {
    snprintf(maker->trial->name, sizeof maker->trial->name, "%s, %s %" PRIu64, maker->palette.name,
             shape, figure);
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

/* Most searches have one hit. In the rest, later ones race with it. */
static bool is_hit(const struct maker *maker, uint64_t index, uint64_t first, bool more) {
    return index == first || (more && index > first && rng_one_in(maker->rng, 16));
}

static void fill_runs(const struct maker *maker) {
    static const uint64_t mean_lengths[] = {1, 1, 2, 2, 3, 8, 64, 1000, 50000};
    const struct palette *palette = &maker->palette;
    const uint64_t mean = RNG_PICK(maker->rng, mean_lengths);
    /* So that in place, long stretches move by a few elements or not at all. */
    const bool rare_repeats = mean == 1 && rng_one_in(maker->rng, 2);
    name_trial(maker, rare_repeats ? "rare repeats in runs of" : "runs of about", mean);
    unsigned entry = choose(maker->rng, &palette->all, 0);
    for (uint64_t i = 0; i < maker->length; i++) {
        put(maker, &maker->trial->job.input, i, entry);
        const bool ends = rare_repeats ? !rng_one_in(maker->rng, maker->length / 4 + 1)
                                       : rng_one_in(maker->rng, mean);
        entry =
            choose(maker->rng, ends ? &palette->different[entry] : &palette->same[entry], entry);
    }
}

static void add_predicate(const struct maker *maker) {
    const uniqd_scalar value = rng_one_in(maker->rng, 3)
                                   ? edge_scalar(maker->rng)
                                   : scalar_near(maker->rng, maker->type, any_bits(maker));
    choose_predicate(maker->rng, value, &maker->trial->job);
}

static void sort_by_predicate(const struct maker *maker, struct choice *hits,
                              struct choice *misses) {
    const struct condition condition = reference_condition(&maker->trial->job);
    *hits = *misses = (struct choice){0};
    for (unsigned entry = 0; entry < maker->palette.all.count; entry++)
        choice_add(reference_passes(&condition, maker->palette.bits[entry]) ? hits : misses, entry);
}

static void fill_for_find(const struct maker *maker) {
    struct choice hits;
    struct choice misses;
    do { /* mostly until the predicate tells some elements from others */
        add_predicate(maker);
        sort_by_predicate(maker, &hits, &misses);
    } while ((!hits.count || !misses.count) && !rng_one_in(maker->rng, 8));

    const uint64_t hit = choose_hit(maker);
    const bool more = rng_one_in(maker->rng, 4);
    name_trial(maker, "a hit planted at", hit);
    for (uint64_t i = 0; i < maker->length; i++)
        put(maker, &maker->trial->job.input, i,
            choose(maker->rng, is_hit(maker, i, hit, more) ? &hits : &misses, 0));
    struct layout *layout = &maker->trial->layouts[ROLE_INPUT];
    layout->before.bits = layout->after.bits = maker->palette.bits[choose(maker->rng, &hits, 0)];
}

static void fill_for_mismatch(const struct maker *maker) {
    struct rng *rng = maker->rng;
    const struct palette *palette = &maker->palette;
    const uniqd_job *job = &maker->trial->job;
    const uint64_t other_lengths[] = {0, maker->length / 2, maker->length - (maker->length > 0),
                                      maker->length + 1};
    trial_add_array(maker->trial, ROLE_OTHER, maker->type,
                    rng_one_in(rng, 6) ? RNG_PICK(rng, other_lengths) : maker->length);

    const bool plants = !rng_one_in(rng, job->operation == UNIQD_OP_EQUAL ? 3 : 8);
    const uint64_t hit = plants ? choose_hit(maker) : maker->length;
    const bool more = rng_one_in(rng, 4);
    name_trial(maker, "a difference planted at", hit);
    for (uint64_t i = 0; i < maker->length; i++) {
        const bool differs = is_hit(maker, i, hit, more);
        const unsigned entry = choose(rng, differs ? &palette->all : &palette->reflexive, 0);
        put(maker, &job->input, i, entry);
        const struct choice *partners = differs ? palette->different : palette->same;
        if (i < job->other.length) put(maker, &job->other, i, choose(rng, &partners[entry], 0));
    }
}

static void fill_for_adjacent_find(const struct maker *maker) {
    struct rng *rng = maker->rng;
    const struct palette *palette = &maker->palette;
    const uint64_t second = MAX(choose_hit(maker), 1);
    const bool more = rng_one_in(rng, 4);
    name_trial(maker, "a pair planted at", second - 1);
    unsigned entry = choose(rng, &palette->reflexive, 0);
    for (uint64_t i = 0; i < maker->length; i++) {
        const bool repeats = is_hit(maker, i, second, more);
        if (i)
            entry =
                choose(rng, repeats ? &palette->same[entry] : &palette->different[entry], entry);
        put(maker, &maker->trial->job.input, i, entry);
    }
}

/* Mostly with room to spare; otherwise just enough, one too few, or far too few. */
static void add_output(const struct maker *maker) {
    struct trial *trial = maker->trial;
    uint64_t room = maker->length;
    if (!trial->in_place && rng_one_in(maker->rng, 2)) {
        room += rng_below(maker->rng, 100);
    } else if (!trial->in_place && trial->job.operation != UNIQD_OP_COPY) {
        const uint64_t needed = reference_run(&trial->job).result.count;
        const uint64_t rooms[] = {needed, needed, needed - (needed > 0),
                                  rng_below(maker->rng, needed), 0};
        room = RNG_PICK(maker->rng, rooms);
    }
    trial_add_array(trial, ROLE_OUTPUT, maker->type, room);
}

static struct guard choose_guard(const struct maker *maker) {
    const uint64_t longest = MAX_GUARD_BYTES / maker->width;
    const uint64_t lengths[] = {0, 1, longest, rng_below(maker->rng, longest),
                                rng_below(maker->rng, longest)};
    const uint64_t length = RNG_PICK(maker->rng, lengths);
    return (struct guard){length, any_bits(maker)};
}

/* Guards that continue the first and last runs mislead a kernel that looks at them. */
static void extend_runs_into_guards(const struct maker *maker) {
    if (!maker->length) return;
    const void *data = maker->trial->job.input.data;
    struct layout *layout = &maker->trial->layouts[ROLE_INPUT];
    layout->before.bits = element_get(data, maker->width, 0);
    layout->after.bits = element_get(data, maker->width, maker->length - 1);
}

static void fill(const struct maker *maker) {
    switch (maker->trial->job.operation) {
    case UNIQD_OP_COUNT:
        add_predicate(maker);
        fill_runs(maker);
        break;
    case UNIQD_OP_FIND: fill_for_find(maker); break;
    case UNIQD_OP_EQUAL:
    case UNIQD_OP_MISMATCH: fill_for_mismatch(maker); break;
    case UNIQD_OP_ADJACENT_FIND: fill_for_adjacent_find(maker); break;
    case UNIQD_OP_UNIQUE_COUNT: fill_runs(maker); break;
    case UNIQD_OP_UNIQUE:
    case UNIQD_OP_COPY:
        fill_runs(maker);
        add_output(maker);
        break;
    case UNIQD_NO_OPERATION: break;
    }
}

struct trial generate_trial(struct rng *rng, struct form form, uniqd_type type, uint64_t length) {
    struct trial trial = {.job = UNIQD_JOB(.operation = form.operation), .in_place = form.in_place};
    if (form.operation != UNIQD_OP_COPY)
        trial.job.equality = (uniqd_equality)rng_between(rng, 0, UNIQD_BITWISE);
    struct maker maker = {rng, &trial, type, type_size(type), .length = length};
    palette_init(&maker.palette, rng, type, trial.job.equality);
    FOR_EACH_ROLE (role) {
        trial.layouts[role].before = choose_guard(&maker);
        trial.layouts[role].after = choose_guard(&maker);
    }
    trial_add_array(&trial, ROLE_INPUT, type, length);
    fill(&maker);
    if (form.operation != UNIQD_OP_FIND && rng_one_in(rng, 2)) extend_runs_into_guards(&maker);
    return trial;
}
