/* The loops of the radix sort, which are compiled for each key size, with and without an order. */
#pragma once

#include "kernels/passes/key_items.h"
#include "proto/util/base.h"

enum { RANKED_BITS = 5, RANKED_LENGTH = 1 << RANKED_BITS, RANKED_AT_ONCE = 16 };

struct sort_arrays {
    char *keys;
    uint32_t *order;
};

struct sort_layout {
    unsigned key_size;
    bool has_order;
};

#define FOR_LAYOUT(sort, loop, ...)                                                                \
    ((sort)->key_size == 4 ? (sort)->has_order ? loop((struct sort_layout){4, true}, __VA_ARGS__)  \
                                               : loop((struct sort_layout){4, false}, __VA_ARGS__) \
     : (sort)->has_order ? loop((struct sort_layout){8, true}, __VA_ARGS__)                        \
                           : loop((struct sort_layout){8, false}, __VA_ARGS__))

static inline struct sort_arrays side_of(const struct sort *sort, unsigned side) {
    return (struct sort_arrays){sort->keys[side], sort->order[side]};
}

HOST_DEVICE uint64_t key_at(struct sort_layout layout, struct sort_arrays arrays, uint64_t at) {
    return load_number(arrays.keys + at * layout.key_size, layout.key_size);
}

HOST_DEVICE uint32_t order_at(struct sort_layout layout, struct sort_arrays arrays, uint64_t at) {
    return layout.has_order ? arrays.order[at] : 0;
}

HOST_DEVICE void put(struct sort_layout layout, struct sort_arrays to, uint64_t at, uint64_t key,
                     uint32_t order) {
    store_number(to.keys + at * layout.key_size, layout.key_size, key);
    if (layout.has_order) to.order[at] = order;
}

/* The two may be the same. */
HOST_DEVICE void insert(struct sort_layout layout, struct sort_arrays from, struct sort_arrays to,
                        uint64_t start, uint64_t end) {
    for (uint64_t next = start; next < end; next++) {
        const uint64_t key = key_at(layout, from, next);
        const uint32_t order = order_at(layout, from, next);
        uint64_t at = next;
        for (; at > start && key_at(layout, to, at - 1) > key; at--)
            put(layout, to, at, key_at(layout, to, at - 1), order_at(layout, to, at - 1));
        put(layout, to, at, key, order);
    }
}

struct digit {
    unsigned shift;
    uint64_t mask;
};

/* Gives the bits in which some key differs from the one at `model`. */
HOST_DEVICE uint64_t count(struct sort_layout layout, struct sort_arrays from, uint64_t start,
                           uint64_t end, uint64_t model, struct digit digit, uint64_t *counts) {
    const uint64_t model_key = key_at(layout, from, model);
    uint64_t differing = 0;
    memset(counts, 0, (digit.mask + 1) * sizeof *counts);
    for (uint64_t at = start; at < end; at++) {
        const uint64_t key = key_at(layout, from, at);
        differing |= key ^ model_key;
        counts[key >> digit.shift & digit.mask]++;
    }
    return differing;
}

HOST_DEVICE void scatter(struct sort_layout layout, struct sort_arrays from, struct sort_arrays to,
                         uint64_t start, uint64_t end, struct digit digit, uint64_t *positions) {
    for (uint64_t at = start; at < end; at++) {
        const uint64_t key = key_at(layout, from, at);
        put(layout, to, positions[key >> digit.shift & digit.mask]++, key,
            order_at(layout, from, at));
    }
}

typedef int32_t four_tags __attribute__((vector_size(16)));

HOST_DEVICE void rank_some(const int32_t *tags, unsigned length, unsigned first, int32_t *ranks) {
    four_tags own[RANKED_AT_ONCE / 4], below[RANKED_AT_ONCE / 4] = {0};
    memcpy(own, tags + first, sizeof own);
    for (unsigned other = 0; other < length; other++)
#pragma GCC unroll 4
        for (unsigned i = 0; i < COUNT_OF(own); i++) below[i] -= own[i] > tags[other];
    memcpy(ranks + first, below, sizeof below);
}

/* Sorts a few keys in place, nearly all by a digit of many bits. Comparing each with all the rest
 * takes no branch, and few vector instructions. */
HOST_DEVICE void sort_by_rank(struct sort_layout layout, struct sort_arrays all, uint64_t start,
                              unsigned length, struct digit digit) {
    const struct sort_arrays own = {all.keys + start * layout.key_size,
                                    layout.has_order ? all.order + start : NULL};
    uint64_t spare_keys[RANKED_LENGTH];
    uint32_t spare_order[RANKED_LENGTH];
    const struct sort_arrays spare = {(char *)spare_keys, spare_order};
    int32_t tags[RANKED_LENGTH] = {0}, ranks[RANKED_LENGTH];
    for (unsigned i = 0; i < length; i++)
        tags[i] =
            (int32_t)((key_at(layout, own, i) >> digit.shift & digit.mask) << RANKED_BITS | i);
    for (unsigned first = 0; first < length; first += RANKED_AT_ONCE)
        rank_some(tags, length, first, ranks);
    for (unsigned i = 0; i < length; i++)
        put(layout, spare, (uint64_t)ranks[i], key_at(layout, own, i), order_at(layout, own, i));
    insert(layout, spare, own, 0, length);
}

/* The first key from `at` on, before `end`, that differs from the one before above its low bits. */
HOST_DEVICE uint64_t next_group(struct sort_layout layout, struct sort_arrays from, uint64_t at,
                                uint64_t end, unsigned bits) {
    const uint64_t group = key_at(layout, from, at - 1) >> bits;
    while (at < end && key_at(layout, from, at) >> bits == group) at++;
    return at;
}
