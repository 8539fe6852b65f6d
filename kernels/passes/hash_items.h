/* What each pass of hashing does with one item. C and CUDA.
 *
 * A client may change its keys meanwhile. The answer is then arbitrary, but every loop is bounded,
 * and every index is in range. */
#pragma once

#include "kernels/passes/hash_keys.h"
#include "kernels/passes/hash_rows.h"

/* Frequent keys appear early. The tallies of firsts below this are summed near the counting thread,
 * or all threads would contend for a few cache lines. */
enum { EARLY_FIRSTS = 2048 };
#define NO_SLOT UINT32_MAX

#ifdef __CUDA_ARCH__
#define LOAD_RELAXED(word) (*(word))
#define STORE_RELAXED(word, value) (*(word) = (value))
#define ATOMIC_ADD(word, value) atomicAdd(word, value)
#else
#define LOAD_RELAXED(word) __atomic_load_n(word, __ATOMIC_RELAXED)
#define STORE_RELAXED(word, value) __atomic_store_n(word, value, __ATOMIC_RELAXED)
#define ATOMIC_ADD(word, value) __atomic_fetch_add(word, value, __ATOMIC_RELAXED)
#endif

/* The table */

HOST_DEVICE uint32_t home_slot(const struct hash_table *table, uint64_t hash) {
    return (uint32_t)((hash >> 32) * table->capacity >> 32);
}

/* Growing strides keep the longest chain short, for which a whole GPU waits. Strides of 1 then
 * reach every slot. A table has more slots than any stride. */
HOST_DEVICE uint32_t next_slot(const struct hash_table *table, uint32_t slot, unsigned step) {
    slot += step < MIN_SLOTS ? step : 1;
    return slot < table->capacity ? slot : slot - table->capacity;
}

HOST_DEVICE uint32_t entry_for(const struct hash_table *table, uint64_t hash, uint32_t index) {
    return ((uint32_t)hash & ~table->index_mask) | (~index & table->index_mask);
}

HOST_DEVICE uint32_t index_in(const struct hash_table *table, uint32_t entry) {
    return ~entry & table->index_mask;
}

HOST_DEVICE bool has_tag_of(const struct hash_table *table, uint32_t entry, uint64_t hash) {
    return (entry ^ (uint32_t)hash) <= table->index_mask;
}

/* Gives what the slot held, or 0 if the entry has taken it. */
HOST_DEVICE uint32_t claim_slot(uint32_t *slot, uint32_t entry) {
#ifdef __CUDA_ARCH__
    /* A stale entry is of the same key, so the nearest cache may serve. */
    const uint32_t held = __ldca(slot);
    return held ? held : atomicCAS(slot, 0, entry);
#else
    const uint32_t held = __atomic_load_n(slot, __ATOMIC_RELAXED);
    return held ? held : __sync_val_compare_and_swap(slot, 0, entry);
#endif
}

/* Gives what the slot held just before. */
HOST_DEVICE uint32_t raise_slot(uint32_t *slot, uint32_t held, uint32_t entry) {
#ifdef __CUDA_ARCH__
    return held < entry ? atomicMax(slot, entry) : held;
#else
    while (held < entry && !__atomic_compare_exchange_n(slot, &held, entry, true, __ATOMIC_RELAXED,
                                                        __ATOMIC_RELAXED))
        continue;
    return held;
#endif
}

/* Of two equal keys, the later has lost the slot, which happens to a key only once. */
HOST_DEVICE void link_keys(const struct hash_pass *pass, uint32_t a, uint32_t b) {
    if (pass->links) pass->links[a < b ? b : a] = a < b ? b - a : a - b;
}

/* For the entry of a key that is equal to the one that was held. */
HOST_DEVICE void share_slot(const struct hash_pass *pass, uint32_t slot, uint32_t held,
                            uint32_t entry) {
    const struct hash_table *table = &pass->table;
    link_keys(pass, index_in(table, entry),
              index_in(table, raise_slot(&table->slots[slot], held, entry)));
}

/* Gives the key's slot, which keeps the lowest index that has come with it. */
HOST_DEVICE uint32_t table_insert(const struct hash_pass *pass, const struct hashed_key *key,
                                  uint32_t index, struct key_access access) {
    const struct hash_table *table = &pass->table;
    const uint32_t entry = entry_for(table, key->hash, index);
    uint32_t slot = home_slot(table, key->hash);
    ROLLED for (unsigned step = 1; step < MAX_CHAIN && !key->is_alone; step++) {
        const uint32_t held =
            FROM_LANE_0(access, access.lane ? 0 : claim_slot(&table->slots[slot], entry));
        if (!held) return slot;
        if (has_tag_of(table, held, key->hash) &&
            keys_are_equal(pass, key, &pass->keys, index, index_in(table, held), access)) {
            if (!access.lane) share_slot(pass, slot, held, entry);
            return slot;
        }
        slot = next_slot(table, slot, step);
    }
    if (pass->has_given_up && !key->is_alone) STORE_RELAXED(pass->has_given_up, true);
    return NO_SLOT;
}

/* For a probe, once the table is built. */
HOST_DEVICE bool table_has(const struct hash_pass *pass, const struct hashed_key *key,
                           uint64_t index, struct key_access access) {
    const struct hash_table *table = &pass->table;
    uint32_t slot = home_slot(table, key->hash);
    ROLLED for (unsigned step = 1; step < MAX_CHAIN && !key->is_alone; step++) {
        const uint32_t held = table->slots[slot];
        if (!held) break;
        if (has_tag_of(table, held, key->hash) &&
            keys_are_equal(pass, key, &pass->probes, index, index_in(table, held), access))
            return true;
        slot = next_slot(table, slot, step);
    }
    return false;
}

/* Distinct */

/* Path compression, as in union-find. Other threads do the same, and either link is right. */
HOST_DEVICE uint32_t resolve_link(const struct hash_pass *pass, uint32_t index) {
    const uint32_t parent = index - LOAD_RELAXED(&pass->links[index]);
    if (parent == index) return index;
    uint32_t first = parent;
    ROLLED for (uint32_t link; (link = LOAD_RELAXED(&pass->links[first]));) first -= link;
    if (first == parent) return first;
    STORE_RELAXED(&pass->links[index], index - first);
    if (LOAD_RELAXED(&pass->links[parent]) != parent - first)
        STORE_RELAXED(&pass->links[parent], parent - first);
    return first;
}

HOST_DEVICE bool is_absorbed(const struct hash_pass *pass, uint32_t index) {
    return pass->absorbs && !(pass->flags.words[index / 64] >> index % 64 & 1);
}

/* HASH_RESOLVE for a key that was not absorbed. If it lost its slot, it hands its tally on. */
HOST_DEVICE void hand_on_tally(const struct hash_pass *pass, uint32_t index) {
    const uint32_t first = resolve_link(pass, index);
    if (first != index) ATOMIC_ADD(&pass->tallies[first], pass->tallies[index] + 1);
}

HOST_DEVICE bool is_kept(const struct hash_pass *pass, uint32_t index) {
    if (pass->links[index]) {
        if (pass->mask.capacity) pass->mask.data[index] = false;
        return false;
    }
    if (pass->mask.capacity) return pass->mask.data[index];
    if (pass->min_count < 2) return true;
    if (pass->tallies[index] == NO_POSITION) return false;
    if (pass->tallies[index] + (uint64_t)1 >= pass->min_count) return true;
    pass->tallies[index] = NO_POSITION;
    return false;
}

HOST_DEVICE void list_first(const struct hash_pass *pass, struct key_list list, uint32_t first,
                            uint32_t rank, struct key_access access) {
    list.firsts[rank] = first;
    if (pass->sorts) list.prefixes[rank] = prefix_of(pass, first, access);
}

HOST_DEVICE bool precedes(const struct hash_pass *pass, struct key_list list, uint32_t item,
                          uint64_t its_prefix, uint64_t prefix, uint32_t first,
                          struct key_access access) {
    return its_prefix != prefix ? its_prefix < prefix
                                : wins_tie(pass, list.firsts[item], first, access);
}

/* One item's part in a merge by ranking. No two are equal, so its place is the number of items that
 * precede it in all the runs. The searches go in step, so that their loads overlap. */
HOST_DEVICE void merge_item(const struct hash_pass *pass, struct key_list from, struct key_list to,
                            uint32_t count, uint32_t run_length, uint32_t item,
                            struct key_access access) {
    enum { OTHERS = MERGE_WAYS - 1 };
    const uint64_t prefix = from.prefixes[item];
    const uint32_t first = from.firsts[item];
    const uint32_t base = item & ~(MERGE_WAYS * run_length - 1);
    uint32_t place = base + (item & (run_length - 1)), lows[OTHERS], ends[OTHERS];
    bool is_open = false;
    /* Most runs lie wholly before or after it, if the list is in order but for ties. */
    UNROLLED for (uint32_t i = 0; i < OTHERS; i++) {
        const uint32_t start = base + i * run_length;
        lows[i] = (uint32_t)lesser(start + (start + run_length > item ? run_length : 0), count);
        ends[i] = (uint32_t)lesser((uint64_t)lows[i] + run_length, count);
        place -= lows[i];
        if (lows[i] == ends[i]) continue;
        const uint64_t lowest = from.prefixes[lows[i]], highest = from.prefixes[ends[i] - 1];
        if (highest < prefix) lows[i] = ends[i];
        if (lowest > prefix) ends[i] = lows[i];
        is_open |= lows[i] < ends[i];
    }
    ROLLED for (uint32_t step = is_open ? run_length : 0; step; step /= 2) {
        uint64_t seen[OTHERS];
        UNROLLED for (uint32_t i = 0; i < OTHERS; i++) seen[i] =
            step <= ends[i] - lows[i] ? from.prefixes[lows[i] + step - 1] : 0;
        UNROLLED for (uint32_t i = 0; i < OTHERS; i++) {
            if (step <= ends[i] - lows[i] &&
                precedes(pass, from, lows[i] + step - 1, seen[i], prefix, first, access))
                lows[i] += step;
        }
    }
    UNROLLED for (uint32_t i = 0; i < OTHERS; i++) place += lows[i];
    to.prefixes[place] = prefix;
    to.firsts[place] = first;
}

/* For the value of that rank among all, which goes to `at` in the pass's writers. */
HOST_DEVICE void emit_first(const struct hash_pass *pass, uint32_t first, uint32_t rank,
                            uint64_t at, struct key_access access) {
    const uint64_t row_start = row_of(pass, first, access).start;
    const struct key_view key = key_at(&pass->keys, first, access);
    const uint32_t size = access.width ? access.width : pass->output.size;
    const unsigned unit = unit_of(size), skipped = access.lane * unit;
    if (at < pass->output.capacity && skipped < size && (access.width || !pass->keys.rows.count)) {
        char *to = pass->output.data + at * size;
        if (access.width) copy_element(to, key.data, size);
        else copy_share(to + skipped, key.data + skipped, size - skipped, unit, access.lane_count);
    }
    if (access.lane) return;
    if (!access.width && pass->kept_starts) pass->kept_starts[rank + 1] = key.length;
    put_number(&pass->indices, at, first - row_start);
    if (!pass->tallies) return;
    if (at < pass->counts.capacity)
        put_number(&pass->counts, at, pass->tallies[first] + (uint64_t)1);
    if (pass->has_inverse)
        pass->tallies[first] = rank - (row_start ? (uint32_t)rank_of(&pass->flags, row_start) : 0);
}

HOST_DEVICE uint64_t inverse_of(const struct hash_pass *pass, uint64_t index) {
    return widen_position(pass->tallies[index - pass->links[index]]);
}
