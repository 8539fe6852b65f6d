#include "kernels/cpu/sort.h"

#include <stdatomic.h>

#include "kernels/cpu/pages.h"
#include "kernels/cpu/sort_loops.h"

enum {
    SHORT_LENGTH = 24, /* is sorted by insertion */
    MAX_DIGIT_BITS = 11,
    /* Enough for the counts of all nested splits, whose digits come to 64 bits at most. */
    STACKED_COUNTS = (64 / MAX_DIGIT_BITS + 1) << MAX_DIGIT_BITS,
    SHARED_DIGIT_BITS = 8,
    SHARED_DIGITS = 1 << SHARED_DIGIT_BITS,
    MAX_SHARES = 64,
    SHARE_LENGTH = 32768,
};

/* Keys that agree in all but their low `bits`. */
struct sort_segment {
    uint64_t start, end;
    unsigned bits, side;
};

static uint64_t length_of(struct sort_segment segment) { return segment.end - segment.start; }

/* One thread's work */

static struct digit top_digit(struct sort_segment segment, unsigned bits) {
    bits = MIN(bits, segment.bits);
    return (struct digit){segment.bits - bits, (UINT64_C(1) << bits) - 1};
}

/* For a segment in which no key is far from its place. */
static void finish(const struct sort *sort, uint64_t start, uint64_t end, unsigned side) {
    FOR_LAYOUT(sort, insert, side_of(sort, side), side_of(sort, sort->current), start, end);
}

/* A last split leaves about one key for each digit. Earlier ones write to fewer places at once. */
static unsigned digit_bits_for(uint64_t length) {
    const unsigned bits = bits_in(length);
    if (bits <= MAX_DIGIT_BITS + 1) return MIN(bits, MAX_DIGIT_BITS);
    return MIN(MAX(bits - MAX_DIGIT_BITS, SHARED_DIGIT_BITS / 2), SHARED_DIGIT_BITS);
}

static void sort_alone(const struct sort *sort, struct sort_segment segment, uint64_t *counts) {
    const struct sort_arrays from = side_of(sort, segment.side);
    struct digit digit;
    uint64_t differing;
    do {
        if (!segment.bits || length_of(segment) <= SHORT_LENGTH) {
            finish(sort, segment.start, segment.end, segment.side);
            return;
        }
        digit = top_digit(segment, digit_bits_for(length_of(segment)));
        differing =
            FOR_LAYOUT(sort, count, from, segment.start, segment.end, segment.start, digit, counts);
        segment.bits = bits_in(differing);
    } while (!(differing >> digit.shift));

    for (uint64_t value = 0, pos = segment.start; value <= digit.mask; value++) {
        const uint64_t length = counts[value];
        counts[value] = pos;
        pos += length;
    }
    const unsigned side = !segment.side;
    FOR_LAYOUT(sort, scatter, from, side_of(sort, side), segment.start, segment.end, digit, counts);

    uint64_t done = segment.start;
    for (uint64_t value = 0, edge = segment.start; value <= digit.mask; edge = counts[value++]) {
        if (!digit.shift || counts[value] - edge <= SHORT_LENGTH) continue;
        finish(sort, done, edge, side);
        done = counts[value];
        sort_alone(sort, (struct sort_segment){edge, done, digit.shift, side},
                   counts + digit.mask + 1);
    }
    finish(sort, done, segment.end, side);
}

/* All threads' work, by shares of a segment or by the parts that it splits into */

struct sorter {
    const struct engine *engine;
    const struct sort *sort;
    unsigned threads;
    uint64_t long_length; /* a segment past this is split by all */
    uint64_t *counts;     /* STACKED_COUNTS for each thread, or each share */
};

struct split {
    const struct sorter *sorter;
    struct sort_segment segment;
    struct digit digit;
    unsigned shares;
    _Atomic uint64_t differing;
    atomic_bool has_long_group;
    uint64_t edges[SHARED_DIGITS + 1];
};

static void parallel_for(struct split *split, unsigned items, loop_body *body) {
    pool_for(split->sorter->engine->pool, split->shares, items, body, split);
}

static uint64_t share_start(const struct split *split, uint64_t share) {
    return split->segment.start + length_of(split->segment) * share / split->shares;
}

static uint64_t *counts_of(const struct split *split, uint64_t index) {
    return split->sorter->counts + (size_t)index * STACKED_COUNTS;
}

static void count_share(void *context, uint64_t share, unsigned thread) {
    struct split *split = context;
    const struct sort *sort = split->sorter->sort;
    split->differing |= FOR_LAYOUT(sort, count, side_of(sort, split->segment.side),
                                   share_start(split, share), share_start(split, share + 1),
                                   split->segment.start, split->digit, counts_of(split, share));
}

static void scatter_share(void *context, uint64_t share, unsigned thread) {
    struct split *split = context;
    const struct sort *sort = split->sorter->sort;
    const unsigned side = split->segment.side;
    FOR_LAYOUT(sort, scatter, side_of(sort, side), side_of(sort, !side), share_start(split, share),
               share_start(split, share + 1), split->digit, counts_of(split, share));
}

static void finish_share(void *context, uint64_t share, unsigned thread) {
    struct split *split = context;
    finish(split->sorter->sort, share_start(split, share), share_start(split, share + 1),
           split->segment.side);
}

static struct sort_segment part_of(const struct split *split, uint64_t value) {
    return (struct sort_segment){split->edges[value], split->edges[value + 1], split->digit.shift,
                                 !split->segment.side};
}

static void sort_short_part(void *context, uint64_t value, unsigned thread) {
    struct split *split = context;
    const struct sort_segment part = part_of(split, value);
    if (length_of(part) <= split->sorter->long_length)
        sort_alone(split->sorter->sort, part, counts_of(split, thread));
}

static void offset_shares(struct split *split) {
    uint64_t pos = split->edges[0] = split->segment.start;
    for (unsigned value = 0; value <= split->digit.mask; value++) {
        for (unsigned share = 0; share < split->shares; share++) {
            const uint64_t length = counts_of(split, share)[value];
            counts_of(split, share)[value] = pos;
            pos += length;
        }
        split->edges[value + 1] = pos;
    }
}

static void sort_together(const struct sorter *sorter, struct sort_segment segment) {
    struct split split = {.sorter = sorter,
                          .segment = segment,
                          .shares =
                              (unsigned)MIN(length_of(segment) / SHARE_LENGTH, sorter->threads)};
    do {
        if (!split.segment.bits) {
            if (segment.side != sorter->sort->current)
                parallel_for(&split, split.shares, finish_share);
            return;
        }
        split.digit = top_digit(split.segment, SHARED_DIGIT_BITS);
        split.differing = 0;
        parallel_for(&split, split.shares, count_share);
        split.segment.bits = bits_in(split.differing);
    } while (!(split.differing >> split.digit.shift));

    offset_shares(&split);
    parallel_for(&split, split.shares, scatter_share);
    parallel_for(&split, (unsigned)split.digit.mask + 1, sort_short_part);
    for (unsigned value = 0; value <= split.digit.mask; value++)
        if (length_of(part_of(&split, value)) > sorter->long_length)
            sort_together(sorter, part_of(&split, value));
}

static void sort_group(const struct sort *sort, struct sort_segment group, uint64_t *counts) {
    if (length_of(group) > RANKED_LENGTH || length_of(group) <= RANKED_LENGTH / 4) {
        sort_alone(sort, group, counts);
        return;
    }
    FOR_LAYOUT(sort, sort_by_rank, side_of(sort, group.side), group.start,
               (unsigned)length_of(group), top_digit(group, 31 - RANKED_BITS));
}

/* Sorts the groups that start in a share, but notes one that is too long for one thread. */
static void sort_groups_of_share(void *context, uint64_t share, unsigned thread) {
    struct split *split = context;
    const struct sort *sort = split->sorter->sort;
    const struct sort_arrays from = side_of(sort, sort->current);
    struct sort_segment group = {
        .end = split->edges[share], .bits = sort->group_shift, .side = sort->current};
    const uint64_t end = split->edges[share + 1];
    while (group.end < end) {
        group.start = group.end;
        group.end = FOR_LAYOUT(sort, next_group, from, group.start + 1, end, group.bits);
        if (length_of(group) <= split->sorter->long_length)
            sort_group(sort, group, counts_of(split, thread));
        else split->has_long_group = true;
    }
}

/* Gives whether it has sorted them all. If not, equal keys are still in their order. */
static bool sort_groups(const struct sorter *sorter) {
    const struct sort *sort = sorter->sort;
    struct split split = {.sorter = sorter, .segment.end = sort->length, .shares = sorter->threads};
    for (unsigned share = 1; share <= split.shares; share++) {
        const uint64_t edge = split.edges[share - 1], wanted = share_start(&split, share);
        split.edges[share] = edge >= wanted
                                 ? edge
                                 : FOR_LAYOUT(sort, next_group, side_of(sort, sort->current),
                                              wanted, sort->length, sort->group_shift);
    }
    parallel_for(&split, split.shares, sort_groups_of_share);
    return !split.has_long_group;
}

unsigned sort_threads(const struct sort *sort) {
    return (unsigned)MIN(MAX(sort->length / SHARE_LENGTH, 1), MAX_SHARES);
}

void serial_sort(const struct sort *sort, uint64_t start, uint64_t end, unsigned thread) {
    sort_alone(sort, (struct sort_segment){start, end, sort->bits, sort->current},
               (uint64_t *)sort->workspace + (size_t)thread * STACKED_COUNTS);
}

void parallel_sort(const struct engine *engine, struct sort *sort) {
    const unsigned threads = sort_threads(sort);
    if (!sort->workspace) {
        /* A split has at most two counts for each key, and splits nest at most 64 / 4 deep. */
        const uint64_t counts = MIN(2 * sort->length * (64 / 4), STACKED_COUNTS);
        sort->workspace_bytes = threads * counts * sizeof(uint64_t);
        return;
    }
    const struct sorter sorter = {.engine = engine,
                                  .sort = sort,
                                  .threads = threads,
                                  .long_length = MAX(sort->length / MAX_SHARES, 2 * SHARE_LENGTH),
                                  .counts = sort->workspace};
    const struct sort_segment all = {0, sort->length, sort->bits, sort->current};
    if (sort->is_grouped && sort_groups(&sorter)) return;
    touch_huge_pages(engine->pool, sort->keys[!sort->current], sort->length * sort->key_size);
    touch_huge_pages(engine->pool, sort->order[!sort->current], sort->length * sizeof(uint32_t));
    if (sort->length > sorter.long_length) sort_together(&sorter, all);
    else sort_alone(sort, all, sorter.counts);
}
