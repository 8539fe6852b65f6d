#include "tests/cpu/random_slices.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum { UNTOUCHED = 0xa5 };

struct backend *open_cpu(enum cpu_isa isa, unsigned threads) {
    struct backend *cpu = NULL;
    uniqd_error err;
    const uniqd_status status = cpu_open((struct cpu_options){threads, isa}, &cpu, &err);
    if (status == UNIQD_E_UNAVAILABLE) test_skip("%s", err.message);
    else ck_assert_msg(status == UNIQD_OK, "%s", err.message);
    return cpu;
}

struct summary run_slice(struct backend *cpu, const struct slice *slice) {
    struct summary summary;
    ck_assert_int_eq(cpu->ops->run(cpu, 0, slice, &summary, NULL), UNIQD_OK);
    return summary;
}

struct guarded_buffer guarded_new(size_t bytes, bool guard_at_end) {
    const size_t page = (size_t)getpagesize(), usable = round_up(MAX(bytes, 1), page);
    char *mapping = mmap(NULL, usable + 2 * page, PROT_NONE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
    ck_assert(mapping != MAP_FAILED && !mprotect(mapping + page, usable, PROT_READ | PROT_WRITE));
    memset(mapping + page, UNTOUCHED, usable);
    return (struct guarded_buffer){.data = mapping + page + (guard_at_end ? usable - bytes : 0),
                                   .mapping = mapping,
                                   .mapped_bytes = usable + 2 * page};
}

void guarded_free(struct guarded_buffer guarded) { munmap(guarded.mapping, guarded.mapped_bytes); }

static uint64_t all_ones(const struct predicate *predicate) {
    return UINT64_MAX >> (64 - 8 * predicate->width);
}

static uint64_t element(const struct slice *slice, const void *array, int64_t index) {
    uint64_t value = 0;
    memcpy(&value, (const char *)array + index * slice->predicate.width, slice->predicate.width);
    return value;
}

static bool in_range(const struct predicate *predicate, uint64_t x) {
    const uint64_t key = x > all_ones(predicate) >> 1 ? x ^ predicate->range.flip : x;
    return ((key - predicate->range.low) & all_ones(predicate)) <= predicate->range.span;
}

static bool differ(const struct predicate *predicate, uint64_t x, uint64_t y) {
    if (predicate->difference.kind == DIFFERENT_BITS) return x != y;
    if (predicate->difference.kind == DIFFERENT_TRUTH) return !x != !y;
    const uint64_t x_size = x & all_ones(predicate) >> 1, y_size = y & all_ones(predicate) >> 1;
    const int nans =
        (x_size > predicate->difference.nan_above) + (y_size > predicate->difference.nan_above);
    if (nans) return nans == 1 || !predicate->difference.nans_equal;
    return x != y && (x_size || y_size);
}

static bool bit_at(const struct slice *slice, int64_t i) {
    const struct predicate *predicate = &slice->predicate;
    const uint64_t x = element(slice, slice->a, i);
    bool bit = true;
    if (predicate->source == SOURCE_ELEMENT) bit = in_range(predicate, x);
    else if (predicate->source == SOURCE_PAIR)
        bit = differ(predicate, x, element(slice, slice->b, i));
    else if (i || slice->has_previous) bit = differ(predicate, x, element(slice, slice->a, i - 1));
    return bit != predicate->negate;
}

static struct summary expected_of(const struct slice *slice, char *kept) {
    const unsigned width = slice->predicate.width;
    uint64_t count = 0;
    for (uint64_t i = 0; i < slice->length; i++) {
        if (!bit_at(slice, (int64_t)i)) continue;
        if (slice->sink == SINK_FIRST) return (struct summary){.first = i};
        memcpy(kept + count++ * width, (const char *)slice->a + i * width, width);
    }
    return (struct summary){.count = count, .first = NO_HIT};
}

/* Mostly from the edges of the predicate's range, of the signs, and of the NaNs. */
static uint64_t draw_value(struct rng *rng, const struct predicate *predicate) {
    const uint64_t edges[] = {0, predicate->difference.nan_above, predicate->range.low,
                              predicate->range.low + predicate->range.span, rng_next(rng)};
    uint64_t value = RNG_PICK(rng, edges) + rng_below(rng, 3) - 1;
    if (rng_one_in(rng, 3)) value ^= predicate->range.flip;
    if (rng_one_in(rng, 3)) value ^= all_ones(predicate) / 2 + 1;
    return value & all_ones(predicate);
}

static struct predicate draw_predicate(struct rng *rng, enum source source, unsigned width) {
    static const uint64_t infinities[] = {
        [1] = 0x7c, [2] = 0x7c00, [4] = 0x7f800000, [8] = UINT64_C(0x7ff0000000000000)};
    struct predicate predicate = {.source = source, .width = width, .negate = rng_one_in(rng, 3)};
    if (source == SOURCE_ELEMENT) {
        if (rng_one_in(rng, 2)) predicate.range.flip = all_ones(&predicate) >> 1;
        predicate.range.low = draw_value(rng, &predicate);
        if (!rng_one_in(rng, 3)) predicate.range.span = draw_value(rng, &predicate);
    } else if (!rng_one_in(rng, 3)) {
        const bool is_truth = width == 1 && rng_one_in(rng, 2);
        predicate.difference = (struct difference){is_truth ? DIFFERENT_TRUTH : DIFFERENT_FLOAT,
                                                   infinities[width], rng_one_in(rng, 2)};
    }
    return predicate;
}

/* Runs of one value in a, and the same in b but for a few; or else a with no equal neighbours. */
static void draw_data(struct rng *rng, const struct predicate *predicate, char *a, char *b,
                      uint64_t length) {
    const uint64_t rarities[] = {0, 1, 2, 9, 64, length / 3 + 1, length};
    const uint64_t rarity = RNG_PICK(rng, rarities);
    uint64_t x = draw_value(rng, predicate);
    for (uint64_t i = 0; i < length; i++) {
        if (!rarity) x = i;
        else if (rng_one_in(rng, rarity)) x = draw_value(rng, predicate);
        const uint64_t y = rng_one_in(rng, rarity) ? draw_value(rng, predicate) : x;
        memcpy(a + i * predicate->width, &x, predicate->width);
        memcpy(b + i * predicate->width, &y, predicate->width);
    }
}

static bool is_untouched(const char *bytes, size_t size) {
    return !size || ((uint8_t)bytes[0] == UNTOUCHED && !memcmp(bytes, bytes + 1, size - 1));
}

/* `before` is the number of elements that lie before a. */
static void check_slice(struct backend *cpu, struct rng *rng, struct slice slice, uint64_t before) {
    const unsigned width = slice.predicate.width;
    char *kept = test_alloc(slice.length * width);
    const struct summary want = expected_of(&slice, kept);
    const uint64_t capacities[] = {slice.length, slice.length, want.count,
                                   rng_below(rng, want.count)};
    slice.capacity = RNG_PICK(rng, capacities);
    const bool in_place = rng_one_in(rng, 2);
    const struct guarded_buffer out = guarded_new(slice.capacity * width, true);
    slice.out = in_place ? (char *)slice.a - rng_between(rng, 0, before) * width : out.data;

    const struct summary got = run_slice(cpu, &slice);
    const size_t written = slice.sink == SINK_COMPACT ? MIN(want.count, slice.capacity) * width : 0;
    const bool right_output = !memcmp(slice.out, kept, written) &&
                              is_untouched(out.data + written, slice.capacity * width - written);
    ck_assert_msg(got.count == want.count && got.first == want.first && right_output,
                  "%s, source %d, sink %d, %" PRIu64 " x %u bytes%s: count %" PRIu64 " for %" PRIu64
                  ", first %" PRIu64 " for %" PRIu64 ", output %s",
                  cpu->name, slice.predicate.source, slice.sink, slice.length, width,
                  in_place ? " in place" : "", got.count, want.count, got.first, want.first,
                  right_output ? "right" : "wrong");
    guarded_free(out);
    free(kept);
}

void try_slice(struct backend *cpu, struct rng *rng, enum source source, enum sink sink,
               unsigned width, uint64_t length) {
    const struct predicate predicate = draw_predicate(rng, source, width);
    const uint64_t before = rng_one_in(rng, 2) ? 0 : rng_between(rng, 1, 3);
    const size_t skew = rng_one_in(rng, 4) ? rng_below(rng, 64) : 0;
    const size_t bytes = skew + (before + length) * width;
    const struct guarded_buffer a = guarded_new(bytes, rng_one_in(rng, 2));
    const struct guarded_buffer b = guarded_new(bytes, rng_one_in(rng, 2));
    draw_data(rng, &predicate, a.data + skew, b.data + skew, before + length);
    const size_t start = skew + before * width;
    const struct slice slice = {.predicate = predicate,
                                .sink = sink,
                                .length = length,
                                .a = a.data + start,
                                .b = source == SOURCE_PAIR ? b.data + start : NULL,
                                .has_previous = before > 0};
    check_slice(cpu, rng, slice, before);
    guarded_free(a);
    guarded_free(b);
}
