#include "tests/differential/magnitudes.h"

#include <math.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/differential/reference.h"
#include "tests/differential/values.h"
#include "tests/support/harness.h"

/* Few different pairs make the roundings of a long sum all lean one way. */
enum { MOST_PAIRS = 64, MOST_STRETCHES = 3 };

enum relation { EQUAL, CLOSE, OPPOSITE, UNRELATED, OTHER_SIZE, NO_INPUT, NO_OTHER, RELATIONS };

static const char *const relation_names[] = {"equal",      "close",      "opposite",  "unrelated",
                                             "other size", "zero input", "zero other"};

/* How some consecutive elements are made. */
struct stretch {
    enum relation relation;
    int exponents[2];
    unsigned spread; /* how far below them an exponent may be */
    uint64_t rarity; /* of special values, NaNs and infinities among them; 0 for none */
};

static long double largest_of(uniqd_type type) {
    const uint64_t ones = UINT64_MAX >> (64 - 8 * type_size(type));
    if (type_kind(type) == KIND_FLOAT)
        return reference_value(type, type_facts_of(type)->max_finite);
    return reference_value(type, type_kind(type) == KIND_SIGNED ? ones >> 1 : ones);
}

/* At either end of the type's range, or where a square leaves that of an f32 or an f64. */
static int any_exponent(struct rng *rng, uniqd_type type) {
    static const int limits[] = {50, 60, 63, 64, 75, 400, 512, 538};
    const int top = ilogbl(largest_of(type)), bottom = ilogbl(reference_value(type, 1));
    const int normal = bottom + type_fraction_bits(type), limit = RNG_PICK(rng, limits);
    const int anywhere = bottom + (int)rng_below(rng, (uint64_t)(top - bottom) + 1);
    const int exponents[] = {top, top, top - 1, bottom + 2, normal, 0, limit, -limit, anywhere};
    const int exponent = RNG_PICK(rng, exponents);
    return MIN(MAX(exponent, bottom), top);
}

static struct stretch any_stretch(struct rng *rng, const struct flat_dtype flats[2]) {
    static const unsigned spreads[] = {0, 0, 2, 8, 80};
    static const uint64_t rarities[] = {0, 0, 0, 0, 1, 8, 500, 5000};
    struct stretch stretch = {.relation = (enum relation)rng_below(rng, RELATIONS + 2)};
    if (stretch.relation >= RELATIONS) stretch.relation = CLOSE;
    stretch.exponents[0] = any_exponent(rng, flats[rng_below(rng, 2)].members[0].type);
    stretch.exponents[1] = stretch.relation == OTHER_SIZE
                               ? any_exponent(rng, flats[1].members[0].type)
                               : stretch.exponents[0];
    stretch.spread = RNG_PICK(rng, spreads);
    stretch.rarity = RNG_PICK(rng, rarities);
    return stretch;
}

static long double any_value(struct rng *rng, const struct stretch *stretch, int side) {
    const int exponent = stretch->exponents[side] - (int)rng_below(rng, stretch->spread + 1);
    const long double value = ldexpl(rng_next(rng) | UINT64_C(1) << 63, exponent - 63);
    return rng_one_in(rng, 2) ? -value : value;
}

/* Held to the type's finite range. */
static void put_value(char *element, struct member member, long double value) {
    const long double largest = largest_of(member.type);
    const bool has_sign = type_kind(member.type) != KIND_UNSIGNED;
    value = fmaxl(fminl(has_sign ? value : fabsl(value), largest), -largest);
    member_set(element, member, reference_bits(member.type, value));
}

static void make_side(struct rng *rng, const struct stretch *stretch, const struct flat_dtype *flat,
                      int side, char *element) {
    const bool is_zero = stretch->relation == (side ? NO_OTHER : NO_INPUT);
    for (unsigned i = 0; i < flat->count; i++)
        put_value(element, flat->members[i], is_zero ? 0 : any_value(rng, stretch, side));
}

static void make_pair(struct rng *rng, const struct stretch *stretch,
                      const struct flat_dtype flats[2], char *a, char *b) {
    make_side(rng, stretch, &flats[0], 0, a);
    if (stretch->relation >= UNRELATED) {
        make_side(rng, stretch, &flats[1], 1, b);
        return;
    }
    element_convert(&flats[1], b, &flats[0], a);
    for (unsigned i = 0; i < flats[1].count && stretch->relation != EQUAL; i++) {
        const struct member member = flats[1].members[i];
        const uint64_t bits = member_get(b, member);
        if (stretch->relation == CLOSE) member_set(b, member, bits ^ rng_below(rng, 4));
        else put_value(b, member, -reference_value(member.type, bits));
    }
}

static void plant_special(struct rng *rng, const struct flat_dtype *flat, char *element) {
    const struct member member = flat->members[rng_below(rng, flat->count)];
    const struct type_facts *facts = type_facts_of(member.type);
    const uint64_t not_finite =
        facts->nan_above + (facts->nan_above == facts->max_finite || rng_one_in(rng, 2));
    const bool is_finite = facts->kind != KIND_FLOAT || rng_one_in(rng, 3);
    member_set(element, member, is_finite ? special_element(rng, member.type) : not_finite);
}

static void fill_stretch(const uniqd_job *job, struct rng *rng, const struct stretch *stretch,
                         const struct flat_dtype flats[2], uint64_t start) {
    const uint64_t count = rng_one_in(rng, 4) ? 1 : rng_between(rng, 2, MOST_PAIRS);
    const size_t a_size = flats[0].size, b_size = flats[1].size;
    char *pairs = test_alloc(count * (a_size + b_size));
    for (char *pair = pairs; pair < pairs + count * (a_size + b_size); pair += a_size + b_size)
        make_pair(rng, stretch, flats, pair, pair + a_size);
    for (uint64_t i = start; i < job->input.length; i++) {
        const char *pair = pairs + rng_below(rng, count) * (a_size + b_size);
        char *sides[] = {(char *)job->input.data + i * a_size,
                         (char *)job->other.data + i * b_size};
        element_copy(sides[0], pair, a_size);
        element_copy(sides[1], pair + a_size, b_size);
        if (!stretch->rarity || !rng_one_in(rng, stretch->rarity)) continue;
        const uint64_t side = rng_below(rng, 2);
        plant_special(rng, &flats[side], sides[side]);
    }
    free(pairs);
}

void fill_with_magnitudes(struct job_case *job_case, struct rng *rng) {
    const uniqd_job *job = &job_case->job;
    struct flat_dtype flats[2];
    flat_dtype_init(&flats[0], dtype_of(&job->input));
    flat_dtype_init(&flats[1], dtype_of(&job->other));
    const uint64_t count = rng_one_in(rng, 3) ? rng_between(rng, 2, MOST_STRETCHES) : 1;
    size_t named = 0;
    /* Each writes over the end of the one before. */
    for (uint64_t i = 0, start = 0; i < count; i++) {
        const struct stretch stretch = any_stretch(rng, flats);
        fill_stretch(job, rng, &stretch, flats, start);
        named += (size_t)snprintf(job_case->name + named, sizeof job_case->name - named,
                                  "%s%s at 2^%d and 2^%d", i ? ", then " : "",
                                  relation_names[stretch.relation], stretch.exponents[0],
                                  stretch.exponents[1]);
        start += rng_below(rng, job->input.length - start);
    }
}
