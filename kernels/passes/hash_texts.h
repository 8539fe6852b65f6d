/* What HASH_INSERT and HASH_CODE do with one text. C and CUDA.
 *
 * Missing texts, whose bytes may be anything, share a slot that lies past the table's capacity. */
#pragma once

#include "kernels/passes/hash_items.h"

/* Where the table may fill. A chain gets this long at a load of about a half. */
enum { MAX_SHORT_CHAIN = 20 };

HOST_DEVICE uint64_t hash_text(const struct hash_table *table, const struct text_view *text,
                               struct key_access access) {
    uint64_t sum = 0;
    if (!access.lane)
        sum =
            hash_term(table, text->head[0], 0) + hash_term(table, text->head[1], 1) + text->length;
    UNROLLED_BY_4 for (uint64_t at = HEAD_BYTES + 8 * access.lane; at < text->length;
                       at += 8 * access.lane_count) sum +=
        hash_term(table, tail_word(text, at), at / 8);
    return hash_of_terms(table, sum_of_lanes(sum, access));
}

/* Whether an entry that is not empty is of this text. */
HOST_DEVICE bool is_entry_of(const struct hash_pass *pass, uint32_t entry,
                             const struct text_view *text, uint64_t hash,
                             struct key_access access) {
    if (!has_tag_of(&pass->table, entry, hash)) return false;
    const struct text_view theirs =
        text_at(&pass->keys.texts, index_in(&pass->table, entry), access);
    return !texts_differ(text, &theirs, access);
}

HOST_DEVICE void insert_missing(const struct hash_pass *pass, uint32_t index) {
    if (pass->nans_differ) return;
    const uint32_t slot = pass->table.capacity, entry = entry_for(&pass->table, 0, index);
    const uint32_t held = claim_slot(&pass->table.slots[slot], entry);
    if (held) share_slot(pass, slot, held, entry);
}

/* False if it gave up. */
HOST_DEVICE bool insert_text(const struct hash_pass *pass, const struct text_view *text,
                             uint64_t hash, uint32_t index, struct key_access access) {
    if (index < pass->retried && FROM_LANE_0(access, LOAD_RELAXED(&pass->links[index])))
        return true;
    if (text_is_missing(&pass->keys.texts, index, access)) {
        if (!access.lane) insert_missing(pass, index);
        return true;
    }
    const struct hash_table *table = &pass->table;
    const uint32_t entry = entry_for(table, hash, index);
    const unsigned longest_chain = pass->may_fill ? (unsigned)MAX_SHORT_CHAIN : (unsigned)MAX_CHAIN;
    uint32_t slot = home_slot(table, hash);
    ROLLED for (unsigned step = 1; step < longest_chain; step++) {
        const uint32_t held =
            FROM_LANE_0(access, access.lane ? 0 : claim_slot(&table->slots[slot], entry));
        if (!held) return true;
        if (is_entry_of(pass, held, text, hash, access)) {
            if (!access.lane) share_slot(pass, slot, held, entry);
            return true;
        }
        slot = next_slot(table, slot, step);
    }
    if (pass->has_given_up) STORE_RELAXED(pass->has_given_up, true);
    return false;
}

/* One that is longer than every key need not be read. */
HOST_DEVICE uint64_t hash_probe(const struct hash_pass *pass, const struct text_view *text,
                                struct key_access access) {
    return text->length > pass->keys.texts.longest ? 0 : hash_text(&pass->table, text, access);
}

HOST_DEVICE uint32_t code_of_text(const struct hash_pass *pass, const struct text_view *text,
                                  uint64_t hash, struct key_access access) {
    const struct hash_table *table = &pass->table;
    uint32_t slot = home_slot(table, hash);
    ROLLED for (unsigned step = 1; step < MAX_CHAIN && table->slots[slot]; step++) {
        if (is_entry_of(pass, table->slots[slot], text, hash, access))
            return index_in(table, table->slots[slot]);
        slot = next_slot(table, slot, step);
    }
    return (uint32_t)pass->keys.length;
}
