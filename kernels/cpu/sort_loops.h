/* The loops of the radix sort, which are compiled for each shape of the arrays. */
#pragma once

#include "kernels/passes/key_items.h"
#include "proto/util/base.h"

enum { RANKED_BITS = 5, RANKED_LENGTH = 1 << RANKED_BITS, RANKED_AT_ONCE = 16 };

struct arrays {
    char *keys;
    uint32_t *order;
};

struct shape {
    unsigned key_size;
    bool has_order;
};

#define FOR_SHAPE(sort, loop, ...)                                                                 \
    ((sort)->key_size == 4 ? (sort)->has_order ? loop((struct shape){4, true}, __VA_ARGS__)        \
                                               : loop((struct shape){4, false}, __VA_ARGS__)       \
     : (sort)->has_order ? loop((struct shape){8, true}, __VA_ARGS__)                              \
                           : loop((struct shape){8, false}, __VA_ARGS__))

static inline struct arrays side_of(const struct sort *sort, unsigned side) {
    return (struct arrays){sort->keys[side], sort->order[side]};
}

HOST_DEVICE uint64_t key_at(struct shape shape, struct arrays arrays, uint64_t at) {
    return load_number(arrays.keys + at * shape.key_size, shape.key_size);
}

HOST_DEVICE uint32_t order_at(struct shape shape, struct arrays arrays, uint64_t at) {
    return shape.has_order ? arrays.order[at] : 0;
}

HOST_DEVICE void put(struct shape shape, struct arrays to, uint64_t at, uint64_t key,
                     uint32_t order) {
    store_number(to.keys + at * shape.key_size, shape.key_size, key);
    if (shape.has_order) to.order[at] = order;
}

/* The two may be the same. */
HOST_DEVICE void insert(struct shape shape, struct arrays from, struct arrays to, uint64_t start,
                        uint64_t end) {
    for (uint64_t next = start; next < end; next++) {
        const uint64_t key = key_at(shape, from, next);
        const uint32_t order = order_at(shape, from, next);
        uint64_t at = next;
        for (; at > start && key_at(shape, to, at - 1) > key; at--)
            put(shape, to, at, key_at(shape, to, at - 1), order_at(shape, to, at - 1));
        put(shape, to, at, key, order);
    }
}

struct digit {
    unsigned shift;
    uint64_t mask;
};

/* Gives the bits in which some key differs from the one at `model`. */
HOST_DEVICE uint64_t count(struct shape shape, struct arrays from, uint64_t start, uint64_t end,
                           uint64_t model, struct digit digit, uint64_t *tallies) {
    const uint64_t model_key = key_at(shape, from, model);
    uint64_t differing = 0;
    memset(tallies, 0, (digit.mask + 1) * sizeof *tallies);
    for (uint64_t at = start; at < end; at++) {
        const uint64_t key = key_at(shape, from, at);
        differing |= key ^ model_key;
        tallies[key >> digit.shift & digit.mask]++;
    }
    return differing;
}

HOST_DEVICE void scatter(struct shape shape, struct arrays from, struct arrays to, uint64_t start,
                         uint64_t end, struct digit digit, uint64_t *positions) {
    for (uint64_t at = start; at < end; at++) {
        const uint64_t key = key_at(shape, from, at);
        put(shape, to, positions[key >> digit.shift & digit.mask]++, key,
            order_at(shape, from, at));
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
HOST_DEVICE void sort_by_rank(struct shape shape, struct arrays all, uint64_t start,
                              unsigned length, struct digit digit) {
    const struct arrays own = {all.keys + start * shape.key_size,
                               shape.has_order ? all.order + start : NULL};
    uint64_t spare_keys[RANKED_LENGTH];
    uint32_t spare_order[RANKED_LENGTH];
    const struct arrays spare = {(char *)spare_keys, spare_order};
    int32_t tags[RANKED_LENGTH] = {0}, ranks[RANKED_LENGTH];
    for (unsigned i = 0; i < length; i++)
        tags[i] = (int32_t)((key_at(shape, own, i) >> digit.shift & digit.mask) << RANKED_BITS | i);
    for (unsigned first = 0; first < length; first += RANKED_AT_ONCE)
        rank_some(tags, length, first, ranks);
    for (unsigned i = 0; i < length; i++)
        put(shape, spare, (uint64_t)ranks[i], key_at(shape, own, i), order_at(shape, own, i));
    insert(shape, spare, own, 0, length);
}

/* The first key from `at` on, before `end`, that differs from the one before above its low bits. */
HOST_DEVICE uint64_t next_group(struct shape shape, struct arrays from, uint64_t at, uint64_t end,
                                unsigned bits) {
    const uint64_t group = key_at(shape, from, at - 1) >> bits;
    while (at < end && key_at(shape, from, at) >> bits == group) at++;
    return at;
}
