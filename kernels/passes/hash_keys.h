/* Hashing, comparing and ordering keys of any width. C and CUDA. */
#pragma once

#include "kernels/passes/texts.h"

HOST_DEVICE struct row_cursor row_of(const struct hash_pass *pass, uint64_t index,
                                     struct key_access access) {
    struct row_cursor row = {0, 0, UINT64_MAX};
    if (access.width || pass->rows.count < 2) return row;
    row.end = 0;
    row_seek(&pass->rows, &row, index);
    return row;
}

/* A key as it goes to the table. */
struct hashed_key {
    uint64_t hash;
    uint64_t value; /* of its only number, with access.width */
    uint64_t row_start, row_end;
    bool is_alone; /* it has a NaN, which is equal to nothing */
};

/* The two halves of the 128-bit product, combined. */
HOST_DEVICE uint64_t folded_product(uint64_t a, uint64_t b) {
#ifdef __CUDA_ARCH__
    return a * b ^ __umul64hi(a, b);
#else
    __extension__ const unsigned __int128 product = (unsigned __int128)a * b;
    return (uint64_t)product ^ (uint64_t)(product >> 64);
#endif
}

/* Each place in a key has its own salt, so that the terms may be added in any order. A 64-bit
 * product would pass a change of its top bit on unmixed, and two such changes would cancel. */
HOST_DEVICE uint64_t hash_term(const struct hash_table *table, uint64_t value, uint64_t place) {
    return folded_product(value + table->salt * (2 * place + 1), table->multiplier);
}

HOST_DEVICE uint64_t hash_of_terms(const struct hash_table *table, uint64_t sum) {
    return sum * table->multiplier;
}

HOST_DEVICE uint64_t sum_of_lanes(uint64_t share, struct key_access access) {
#ifdef __CUDA_ARCH__
    for (unsigned distance = access.lane_count / 2; distance; distance /= 2)
        share += __shfl_xor_sync(~0U, share, distance);
#endif
    return share;
}

/* One lane's share of the terms. */
HOST_DEVICE uint64_t hash_words(const struct hash_table *table, const struct key_source *source,
                                struct key_view key, struct key_access access) {
    const uint64_t simple = simple_words(source, key, access);
    uint64_t hash = 0, i = access.lane;
    UNROLLED_BY_4 for (; i < simple; i += access.lane_count) hash +=
        hash_term(table, AT(const uint64_t, key.data + 8 * i), i);
    ROLLED for (; i < reads_for(source, key.length); i += access.lane_count) hash +=
        hash_term(table, word_of(source, key, i), i);
    return hash;
}

HOST_DEVICE struct hashed_key hash_key(const struct hash_pass *pass,
                                       const struct key_source *source, uint64_t index,
                                       struct key_access access) {
    const struct row_cursor row = row_of(pass, index, access);
    const struct key_view view = key_at(source, index, access);
    struct hashed_key key = {0, 0, row.start, row.end, false};
    const uint64_t count = access.width ? 1 : reads_for(source, view.length);
    if (access.by_words) {
        key.hash = hash_words(&pass->table, source, view, access);
    } else {
        for (uint64_t i = access.lane; i < count; i += access.lane_count) {
            const struct key_number number = number_of(pass, source, view, i, access);
            key.hash += hash_term(&pass->table, number.value, i + ((uint64_t)number.scale << 16));
            key.value = number.value;
            key.is_alone |= number.is_nan;
        }
    }
    key.hash = sum_of_lanes(key.hash, access);
    if (row.row) key.hash += hash_term(&pass->table, row.row, count);
    /* The length tells trailing zeros from a word's padding. */
    key.hash = hash_of_terms(&pass->table, key.hash + view.length - 1);
    key.is_alone = pass->nans_differ && ANY_LANE(access, key.is_alone);
    return key;
}

/* One lane's share, of two keys of one length. */
HOST_DEVICE bool words_differ(const struct key_source *source, struct key_view a, struct key_view b,
                              struct key_access access) {
    const uint64_t simple =
        lesser(simple_words(source, a, access), simple_words(source, b, access));
    uint64_t differing = 0, i = access.lane;
    UNROLLED_BY_4 for (; i < simple; i += access.lane_count) differing |=
        AT(const uint64_t, a.data + 8 * i) ^ AT(const uint64_t, b.data + 8 * i);
    ROLLED for (; i < reads_for(source, a.length); i += access.lane_count) differing |=
        word_of(source, a, i) ^ word_of(source, b, i);
    return differing;
}

/* Whether the key that was hashed from that place is the one at `held` among the table's own. */
HOST_DEVICE bool keys_are_equal(const struct hash_pass *pass, const struct hashed_key *key,
                                const struct key_source *source, uint64_t index, uint64_t held,
                                struct key_access access) {
    const struct key_view theirs = key_at(&pass->keys, held, access);
    if (access.width) return number_of(pass, &pass->keys, theirs, 0, access).value == key->value;
    const struct key_view own = key_at(source, index, access);
    if (held < key->row_start || held >= key->row_end || own.length != theirs.length) return false;
    /* With no early exit, since the hashes match and the loads can overlap. */
    if (access.by_words) return !ANY_LANE(access, words_differ(source, own, theirs, access));
    bool differs = false;
    for (uint64_t i = access.lane; i < own.length * source->part_count; i += access.lane_count) {
        const struct key_number a = number_of(pass, source, own, i, access);
        const struct key_number b = number_of(pass, &pass->keys, theirs, i, access);
        differs |= (a.value != b.value) | (a.scale != b.scale);
    }
    return !ANY_LANE(access, differs);
}

/* The first prefix_bits of a key's row and numbers, and then zeros, which are in the keys' order.
 */
HOST_DEVICE uint64_t prefix_of(const struct hash_pass *pass, uint64_t index,
                               struct key_access access) {
    if (!access.width && pass->keys.texts.offsets) return text_prefix(&pass->keys.texts, index);
    const struct key_view key = key_at(&pass->keys, index, access);
    if (pass->word.field_count) return word_key(&pass->word, key.data);
    if (access.width) return number_of(pass, &pass->keys, key, 0, access).value;
    uint64_t prefix = row_of(pass, index, access).row;
    unsigned left = pass->prefix_bits - pass->row_bits;
    for (unsigned i = 0; left && i < key.length * pass->keys.part_count; i++) {
        const struct key_number number = number_of(pass, &pass->keys, key, i, access);
        const unsigned taken = (unsigned)lesser(8 * number.width, left);
        prefix = prefix << (taken - 1) << 1 | number.value >> (8 * number.width - taken);
        left -= taken;
    }
    return prefix << left % 64;
}

/* For two keys with one prefix. A row comes before those that it starts. Keys that look alike have
 * a NaN, and keep their order. */
HOST_DEVICE bool wins_tie(const struct hash_pass *pass, uint32_t a, uint32_t b,
                          struct key_access access) {
    if (access.width || pass->prefix_is_key) return a < b;
    const struct key_source *keys = &pass->keys;
    if (keys->texts.offsets) return text_precedes(&keys->texts, a, b);
    const struct key_view of_a = key_at(keys, a, access), of_b = key_at(keys, b, access);
    const uint64_t length = lesser(of_a.length, of_b.length);
    const uint64_t words = access.by_words ? length * keys->elements.size / 8 : 0;
    uint64_t same = 0;
    ROLLED while (same < words && word_of(keys, of_a, same) == word_of(keys, of_b, same)) same++;
    ROLLED for (uint64_t i = 8 * same >> LOWEST_BIT(keys->field.width);
                i < length * keys->part_count; i++) {
        const uint64_t left = number_of(pass, keys, of_a, i, access).value;
        const uint64_t right = number_of(pass, keys, of_b, i, access).value;
        if (left != right) return left < right;
    }
    return of_a.length != of_b.length ? of_a.length < of_b.length : a < b;
}
