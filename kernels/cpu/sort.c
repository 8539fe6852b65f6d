/* A stable radix sort, from the top digit down.
 *
 * All threads split a large stretch together; then each takes small ones, which soon fit in its
 * cache. A stretch moves to the twin arrays at each split, and ends in those where it began.
 * Keys that come in short groups need only the second part.
 */
#include <stdatomic.h>

#include "kernels/cpu/distinct.h"
#include "kernels/cpu/sort_loops.h"

enum {
    SHORT_LENGTH = 24, /* is sorted by insertion */
    MAX_DIGIT_BITS = 11,
    /* Room for the tallies of all nested splits, whose digits come to 64 bits at most. */
    STACKED_TALLIES = (64 / MAX_DIGIT_BITS + 1) << MAX_DIGIT_BITS,
    SHARED_DIGIT_BITS = 8,
    SHARED_DIGITS = 1 << SHARED_DIGIT_BITS,
    MAX_SHARES = 64,
    SHARE_LENGTH = 32768,
};

/* Keys that agree in all but their low `bits`. */
struct stretch {
    uint64_t start, end;
    unsigned bits, side;
};

static uint64_t length_of(struct stretch stretch) { return stretch.end - stretch.start; }

/* One thread's work */

static struct digit top_digit(struct stretch stretch, unsigned bits) {
    bits = MIN(bits, stretch.bits);
    return (struct digit){stretch.bits - bits, (UINT64_C(1) << bits) - 1};
}

/* For a stretch in which no key is far from its place. */
static void finish(const struct sort *sort, uint64_t start, uint64_t end, unsigned side) {
    FOR_SHAPE(sort, insert, side_of(sort, side), side_of(sort, sort->current), start, end);
}

/* A last split leaves about one key for each digit. Earlier ones write to fewer places at once. */
static unsigned digit_bits_for(uint64_t length) {
    const unsigned bits = bits_in(length);
    if (bits <= MAX_DIGIT_BITS + 1) return MIN(bits, MAX_DIGIT_BITS);
    return MIN(MAX(bits - MAX_DIGIT_BITS, SHARED_DIGIT_BITS / 2), SHARED_DIGIT_BITS);
}

static void sort_alone(const struct sort *sort, struct stretch stretch, uint64_t *tallies) {
    const struct arrays from = side_of(sort, stretch.side);
    struct digit digit;
    uint64_t differing;
    do {
        if (!stretch.bits || length_of(stretch) <= SHORT_LENGTH) {
            finish(sort, stretch.start, stretch.end, stretch.side);
            return;
        }
        digit = top_digit(stretch, digit_bits_for(length_of(stretch)));
        differing =
            FOR_SHAPE(sort, count, from, stretch.start, stretch.end, stretch.start, digit, tallies);
        stretch.bits = bits_in(differing);
    } while (!(differing >> digit.shift));

    for (uint64_t value = 0, pos = stretch.start; value <= digit.mask; value++) {
        const uint64_t length = tallies[value];
        tallies[value] = pos;
        pos += length;
    }
    const unsigned side = !stretch.side;
    FOR_SHAPE(sort, scatter, from, side_of(sort, side), stretch.start, stretch.end, digit, tallies);

    uint64_t done = stretch.start;
    for (uint64_t value = 0, edge = stretch.start; value <= digit.mask; edge = tallies[value++]) {
        if (!digit.shift || tallies[value] - edge <= SHORT_LENGTH) continue;
        finish(sort, done, edge, side);
        done = tallies[value];
        sort_alone(sort, (struct stretch){edge, done, digit.shift, side}, tallies + digit.mask + 1);
    }
    finish(sort, done, stretch.end, side);
}

/* All threads' work. Each ticket is a share of a stretch, or one of the parts that it splits into.
 */

struct team {
    const struct engine *engine;
    const struct sort *sort;
    unsigned threads;
    uint64_t long_length; /* a stretch past this is split by all */
    uint64_t *tallies;    /* STACKED_TALLIES for each thread, or each share */
};

struct split {
    const struct team *team;
    struct stretch stretch;
    struct digit digit;
    unsigned shares;
    _Atomic uint64_t differing;
    atomic_bool has_long_group;
    uint64_t edges[SHARED_DIGITS + 1];

    void (*step)(struct split *split, unsigned ticket, unsigned seat);
    unsigned tickets;
    _Atomic unsigned next_ticket, next_seat;
};

static void take_tickets(void *context) {
    struct split *split = context;
    const unsigned seat = split->next_seat++;
    for (unsigned ticket; (ticket = split->next_ticket++) < split->tickets;)
        split->step(split, ticket, seat);
}

static void together(struct split *split, unsigned tickets,
                     void (*step)(struct split *split, unsigned ticket, unsigned seat)) {
    split->step = step;
    split->tickets = tickets;
    split->next_ticket = split->next_seat = 0;
    pool_run(split->team->engine->pool, split->shares, take_tickets, split);
}

static uint64_t share_start(const struct split *split, unsigned share) {
    return split->stretch.start + length_of(split->stretch) * share / split->shares;
}

static uint64_t *tallies_of(const struct split *split, unsigned index) {
    return split->team->tallies + (size_t)index * STACKED_TALLIES;
}

static void count_share(struct split *split, unsigned share, unsigned seat) {
    const struct sort *sort = split->team->sort;
    split->differing |= FOR_SHAPE(sort, count, side_of(sort, split->stretch.side),
                                  share_start(split, share), share_start(split, share + 1),
                                  split->stretch.start, split->digit, tallies_of(split, share));
}

static void scatter_share(struct split *split, unsigned share, unsigned seat) {
    const struct sort *sort = split->team->sort;
    const unsigned side = split->stretch.side;
    FOR_SHAPE(sort, scatter, side_of(sort, side), side_of(sort, !side), share_start(split, share),
              share_start(split, share + 1), split->digit, tallies_of(split, share));
}

static void finish_share(struct split *split, unsigned share, unsigned seat) {
    finish(split->team->sort, share_start(split, share), share_start(split, share + 1),
           split->stretch.side);
}

static struct stretch part_of(const struct split *split, unsigned value) {
    return (struct stretch){split->edges[value], split->edges[value + 1], split->digit.shift,
                            !split->stretch.side};
}

static void sort_short_part(struct split *split, unsigned value, unsigned seat) {
    const struct stretch part = part_of(split, value);
    if (length_of(part) <= split->team->long_length)
        sort_alone(split->team->sort, part, tallies_of(split, seat));
}

static void place_shares(struct split *split) {
    uint64_t pos = split->edges[0] = split->stretch.start;
    for (unsigned value = 0; value <= split->digit.mask; value++) {
        for (unsigned share = 0; share < split->shares; share++) {
            const uint64_t length = tallies_of(split, share)[value];
            tallies_of(split, share)[value] = pos;
            pos += length;
        }
        split->edges[value + 1] = pos;
    }
}

static void sort_together(const struct team *team, struct stretch stretch) {
    struct split split = {.team = team,
                          .stretch = stretch,
                          .shares =
                              (unsigned)MIN(length_of(stretch) / SHARE_LENGTH, team->threads)};
    do {
        if (!split.stretch.bits) {
            if (stretch.side != team->sort->current) together(&split, split.shares, finish_share);
            return;
        }
        split.digit = top_digit(split.stretch, SHARED_DIGIT_BITS);
        split.differing = 0;
        together(&split, split.shares, count_share);
        split.stretch.bits = bits_in(split.differing);
    } while (!(split.differing >> split.digit.shift));

    place_shares(&split);
    together(&split, split.shares, scatter_share);
    together(&split, (unsigned)split.digit.mask + 1, sort_short_part);
    for (unsigned value = 0; value <= split.digit.mask; value++)
        if (length_of(part_of(&split, value)) > team->long_length)
            sort_together(team, part_of(&split, value));
}

static void sort_group(const struct sort *sort, struct stretch group, uint64_t *tallies) {
    if (length_of(group) > RANKED_LENGTH || length_of(group) <= RANKED_LENGTH / 4) {
        sort_alone(sort, group, tallies);
        return;
    }
    FOR_SHAPE(sort, sort_by_rank, side_of(sort, group.side), group.start,
              (unsigned)length_of(group), top_digit(group, 31 - RANKED_BITS));
}

/* Sorts the groups that start in a share, but notes one that is too long for one thread. */
static void sort_groups_of_share(struct split *split, unsigned share, unsigned seat) {
    const struct sort *sort = split->team->sort;
    const struct arrays from = side_of(sort, sort->current);
    struct stretch group = {
        .end = split->edges[share], .bits = sort->group_shift, .side = sort->current};
    const uint64_t end = split->edges[share + 1];
    while (group.end < end) {
        group.start = group.end;
        group.end = FOR_SHAPE(sort, next_group, from, group.start + 1, end, group.bits);
        if (length_of(group) <= split->team->long_length)
            sort_group(sort, group, tallies_of(split, seat));
        else split->has_long_group = true;
    }
}

/* Gives whether it has sorted them all. If not, equal keys are still in their order. */
static bool sort_groups(const struct team *team) {
    const struct sort *sort = team->sort;
    struct split split = {.team = team, .stretch.end = sort->length, .shares = team->threads};
    for (unsigned share = 1; share <= split.shares; share++) {
        const uint64_t edge = split.edges[share - 1], wanted = share_start(&split, share);
        split.edges[share] = edge >= wanted
                                 ? edge
                                 : FOR_SHAPE(sort, next_group, side_of(sort, sort->current), wanted,
                                             sort->length, sort->group_shift);
    }
    together(&split, split.shares, sort_groups_of_share);
    return !split.has_long_group;
}

static unsigned threads_for(uint64_t length) {
    return (unsigned)MIN(MAX(length / SHARE_LENGTH, 1), MAX_SHARES);
}

uint64_t sort_workspace_bytes(uint64_t length) {
    /* A split has at most two tallies for each key, and splits nest at most 64 / 4 deep. */
    const uint64_t tallies = MIN(2 * length * (64 / 4), STACKED_TALLIES);
    return threads_for(length) * tallies * sizeof(uint64_t);
}

void parallel_sort(const struct engine *engine, const struct sort *sort) {
    const struct team team = {.engine = engine,
                              .sort = sort,
                              .threads = threads_for(sort->length),
                              .long_length = MAX(sort->length / MAX_SHARES, 2 * SHARE_LENGTH),
                              .tallies = sort->workspace};
    const struct stretch all = {0, sort->length, sort->bits, sort->current};
    if (sort->is_grouped && sort_groups(&team)) return;
    if (sort->length > team.long_length) sort_together(&team, all);
    else sort_alone(sort, all, team.tallies);
}
