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

/* Inserting. A key's holder is an equal key that has had the slot before it, or else the key
 * itself. It is NO_SLOT if the key gave up. */

/* A key that has a link from a smaller table needs no slot in this one. */
HOST_DEVICE bool needs_inserting(const struct hash_pass *pass, uint32_t index) {
    return index >= pass->retried ||
           (!is_absorbed(pass, index) && !LOAD_RELAXED(&pass->links[index]));
}

HOST_DEVICE unsigned longest_chain(const struct hash_pass *pass) {
    return pass->may_fill ? (unsigned)MAX_SHORT_CHAIN : (unsigned)MAX_CHAIN;
}

/* Gives the holder, for the entry of a key that is equal to the one that was held. */
HOST_DEVICE uint32_t settle_slot(const struct hash_pass *pass, uint32_t slot, uint32_t held,
                                 uint32_t entry) {
    const struct hash_table *table = &pass->table;
    const uint32_t index = index_in(table, entry);
    const uint32_t other = index_in(table, raise_slot(&table->slots[slot], held, entry));
    if (other < index) return other;
    link_keys(pass, index, other);
    return index;
}

HOST_DEVICE uint32_t give_up(const struct hash_pass *pass) {
    if (pass->has_given_up) STORE_RELAXED(pass->has_given_up, true);
    return NO_SLOT;
}

/* These two give the holder. */
HOST_DEVICE uint32_t insert_missing(const struct hash_pass *pass, uint32_t index) {
    if (pass->nans_differ) return index;
    const uint32_t slot = pass->table.capacity, entry = entry_for(&pass->table, 0, index);
    const uint32_t held = claim_slot(&pass->table.slots[slot], entry);
    return held ? settle_slot(pass, slot, held, entry) : index;
}

HOST_DEVICE uint32_t insert_text(const struct hash_pass *pass, const struct text_view *text,
                                 uint64_t hash, uint32_t index, struct key_access access) {
    const struct hash_table *table = &pass->table;
    const uint32_t entry = entry_for(table, hash, index);
    uint32_t slot = home_slot(table, hash);
    ROLLED for (unsigned step = 1; step < longest_chain(pass); step++) {
        const uint32_t held =
            FROM_LANE_0(access, access.lane ? 0 : claim_slot(&table->slots[slot], entry));
        if (!held) return index;
        if (is_entry_of(pass, held, text, hash, access))
            return FROM_LANE_0(access, access.lane ? 0 : settle_slot(pass, slot, held, entry));
        slot = next_slot(table, slot, step);
    }
    return give_up(pass);
}

/* For a key whose holder is earlier. Gives what to add to the holder's tally. One that is retried
 * may stand for more, and be the end of their links. */
HOST_DEVICE uint32_t join_holder(const struct hash_pass *pass, uint32_t index, uint32_t holder) {
    const bool is_retried = index < pass->retried;
    if (pass->links && (is_retried || !pass->absorbs))
        STORE_RELAXED(&pass->links[index], index - holder);
    if (!pass->absorbs || !pass->counts_keys) return 0;
    return 1 + (is_retried ? pass->tallies[index] : 0);
}

/* Tallies near their threads, so that frequent keys do not make all contend for a few cache lines.
 * A holder has the place of its index modulo their count, if it comes there first, as a frequent
 * one does. It starts as zeros. */
struct near_tallies {
    uint32_t owners[EARLY_FIRSTS]; /* one more than the index */
    uint32_t counts[EARLY_FIRSTS];
};

HOST_DEVICE void tally_near(const struct hash_pass *pass, struct near_tallies *near,
                            uint32_t holder, uint32_t count) {
    const uint32_t at = holder % EARLY_FIRSTS;
    if (!count) return;
#ifdef __CUDA_ARCH__
    uint32_t owner = *(volatile uint32_t *)&near->owners[at];
    if (!owner) owner = atomicCAS(&near->owners[at], 0, holder + 1);
    if (owner && owner != holder + 1) atomicAdd(&pass->tallies[holder], count);
    else if (count == 1) atomicAdd(&near->counts[at], 1); /* which a warp adds up by itself */
    else atomicAdd(&near->counts[at], count);
#else
    if (!near->owners[at]) near->owners[at] = holder + 1;
    if (near->owners[at] == holder + 1) near->counts[at] += count;
    else ATOMIC_ADD(&pass->tallies[holder], count);
#endif
}

HOST_DEVICE void flush_tally(const struct hash_pass *pass, const struct near_tallies *near,
                             uint32_t at) {
    if (near->counts[at]) ATOMIC_ADD(&pass->tallies[near->owners[at] - 1], near->counts[at]);
}

/* Coding */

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
