/* What each pass over keys does with one item. C and CUDA. */
#pragma once

#include "kernels/backend/key_pass.h"
#include "kernels/passes/items.h"

/* A key that would lie further than this from its first slot finds the table full. That comes at
 * about 70% of the slots, and bounds the cost of keys that were chosen to collide. */
enum { MAX_PROBES = 128 };
#define NO_BIN UINT32_MAX

HOST_DEVICE const char *element_at(const struct key_pass *pass, uint64_t index) {
    return element_of(&pass->input, index - pass->input_start);
}

HOST_DEVICE uint64_t row_key(const struct key_pass *pass, struct row_cursor *cursor,
                             uint64_t index) {
    if (!pass->word.has_row) return 0;
    if (index < cursor->start) cursor->row = cursor->end = 0;
    row_seek(&pass->rows, cursor, index);
    return cursor->row << pass->word.row_shift;
}

HOST_DEVICE uint64_t element_key(const struct key_pass *pass, struct row_cursor *cursor,
                                 uint64_t index) {
    return word_key(&pass->word, element_at(pass, index)) | row_key(pass, cursor, index);
}

/* Whether a counting pass may count packed bytes as they are, and make keys of them afterwards. */
HOST_DEVICE bool has_plain_bytes(const struct key_pass *pass) {
    return pass->input.stride == 1 && pass->word.field_count == 1 &&
           pass->word.fields->width == 1 && !pass->word.has_row && !pass->bins.not_firsts;
}

HOST_DEVICE uint64_t item_key(const struct key_pass *pass, uint64_t item) {
    if (!pass->keys) return item;
    return pass->key_size == 4 ? ((const uint32_t *)pass->keys)[item]
                               : ((const uint64_t *)pass->keys)[item];
}

HOST_DEVICE uint64_t item_source(const struct key_pass *pass, uint64_t item) {
    return pass->order ? pass->order[item] : item;
}

/* Gives what the slot holds after an attempt to take it. */
HOST_DEVICE uint64_t insert_slot(uint64_t *slot, uint64_t entry) {
#ifdef __CUDA_ARCH__
    uint64_t held = *slot; /* a stale 0 is put right by the exchange */
    if (!held) held = atomicCAS((unsigned long long *)slot, 0, entry);
#else
    uint64_t held = __atomic_load_n(slot, __ATOMIC_RELAXED);
    if (!held) held = __sync_val_compare_and_swap(slot, 0, entry);
#endif
    return held ? held : entry;
}

/* From 1 to 32 bits. */
HOST_DEVICE uint32_t hash_of(uint64_t key, unsigned bits) {
    return (uint32_t)((key ^ key >> 32) * GOLDEN_RATIO >> (64 - bits));
}

/* Enters a key that is new to the table, or gives NO_BIN. */
HOST_DEVICE uint32_t bin_of(const struct bins *bins, uint64_t key) {
    if (!bins->table) return (uint32_t)key;
    const uint32_t slots = bins->count - 1;
    if (!key) return slots;
    const uint32_t bucket = hash_of(key, bins->table_bits);
    ROLLED for (uint32_t probe = 0; probe < MAX_PROBES; probe++) {
        const uint32_t slot = (bucket + probe) & (slots - 1);
        if (insert_slot(&bins->table[slot], key) == key) return slot;
    }
    return NO_BIN;
}

/* An index below `length` that looks random, so that no order or period misleads a sample. */
HOST_DEVICE uint64_t drawn_index(uint64_t draw, uint64_t length) {
    uint64_t mixed = (draw + 1) * GOLDEN_RATIO;
    mixed = (mixed ^ mixed >> 32) * GOLDEN_RATIO;
    return (mixed ^ mixed >> 32) % length;
}

HOST_DEVICE uint64_t element_to_pack(const struct key_pass *pass, uint64_t item) {
    return pass->sampled ? drawn_index(item, pass->sampled) : item;
}

HOST_DEVICE void pack_item(const struct key_pass *pass, uint64_t item, uint64_t key) {
    if (pass->key_size == 4) ((uint32_t *)pass->keys)[item] = (uint32_t)key;
    else ((uint64_t *)pass->keys)[item] = key;
    if (pass->order) pass->order[item] = (uint32_t)item;
}

HOST_DEVICE bool item_is_head(const struct key_pass *pass, uint64_t item) {
    if (pass->bins.counts) return pass->bins.counts[item_source(pass, item)] > pass->too_few;
    const uint64_t key = item_key(pass, item);
    return !item || key != item_key(pass, item - 1) ||
           (pass->word.nans_differ && key_has_nan(&pass->word, key));
}

HOST_DEVICE bool is_flagged(const struct key_pass *pass, uint64_t item) {
    return pass->flags.words[item / 64] >> item % 64 & 1;
}

HOST_DEVICE uint64_t first_element(const struct key_pass *pass, uint64_t item) {
    const uint64_t source = item_source(pass, item);
    return pass->bins.counts ? ~pass->bins.not_firsts[source] : source;
}

HOST_DEVICE void emit_value(const struct key_pass *pass, uint64_t item, uint64_t at) {
    const uint32_t size = pass->output.size;
    const struct key_field *field = pass->word.fields;
    char *to = pass->output.data + at * size;
    if (pass->gathers) copy_element(to, element_at(pass, first_element(pass, item)), size);
    else store_number(to, size, value_of(field, ordinal_in(field, item_key(pass, item))));
}

/* For a flagged item, before which there are `rank` others, and so far from the next. */
HOST_DEVICE void emit_item(const struct key_pass *pass, struct row_cursor *cursor, uint64_t item,
                           uint64_t rank, uint64_t to_next) {
    const uint64_t at = rank - pass->first_rank;
    if (at < pass->output.capacity) emit_value(pass, item, at);
    if (at < pass->counts.capacity)
        put_number(&pass->counts, at,
                   pass->bins.counts ? pass->bins.counts[item_source(pass, item)] : to_next);
    if (at < pass->indices.capacity) {
        const uint64_t first = first_element(pass, item);
        row_seek(&pass->rows, cursor, first);
        put_number(&pass->indices, at, first - cursor->start);
    }
}

struct position_cursor {
    struct row_cursor row;
    uint64_t rank; /* at its start */
};

/* `flags` is how many there are up to and including the item. */
HOST_DEVICE void store_position(const struct key_pass *pass, struct position_cursor *cursor,
                                uint64_t item, uint64_t flags) {
    if (row_seek(&pass->item_rows, &cursor->row, item))
        cursor->rank = rank_of(&pass->flags, cursor->row.start);
    /* An unused bin may come before any flag, and is looked up if the input changes. */
    const uint64_t in_row = flags - cursor->rank;
    const bool is_left_out = pass->too_few && !is_flagged(pass, item);
    pass->positions[item_source(pass, item)] =
        is_left_out ? NO_POSITION : (uint32_t)(in_row ? in_row - 1 : 0);
}

/* There are at most 2^26 counts, and their rows start a power of two apart in the histogram. */
HOST_DEVICE void deliver_count(const struct key_pass *pass, uint32_t item) {
    const uint32_t bins = (uint32_t)pass->word.fields->span + 1;
    put_number(&pass->counts, item - pass->start,
               pass->bins.counts[(item / bins << pass->word.row_shift) + item % bins]);
}
