/* Every random access stays within a tile or a partition's table, and none is atomic. */
#include "kernels/cpu/hash_partitions.h"

#include "kernels/passes/hash_items.h"

enum { TILES_AHEAD = 4 };

static uint64_t hash_of_value(const struct hash_table *table, uint64_t value) {
    return hash_of_terms(table, hash_term(table, value, 0));
}

static uint32_t *edges_of(const struct partitions *all, uint64_t tile) {
    return all->edges + tile * ((UINT64_C(1) << all->bits) + 1);
}

static uint32_t tile_end(const struct hash_pass *pass, uint64_t tile) {
    return (uint32_t)MIN((tile + 1) * TILE_KEYS, pass->keys.length);
}

HOST_DEVICE uint64_t value_at(const struct hash_pass *pass, uint32_t index, unsigned width) {
    return ordinal_of(&pass->keys.field,
                      load_aligned(element_of(&pass->keys.elements, index), width));
}

/* A stable counting sort. It keeps each key's partition in links, since the key may change. */
HOST_DEVICE void scatter_with(const struct hash_pass *pass, uint64_t tile, unsigned width) {
    const struct partitions *all = &pass->partitions;
    const uint32_t start = (uint32_t)(tile * TILE_KEYS), end = tile_end(pass, tile);
    uint32_t *edges = edges_of(all, tile), next[MAX_PARTITIONS] = {0};
    for (uint32_t i = start; i < end; i++) {
        const uint64_t hash = hash_of_value(&pass->table, value_at(pass, i, width));
        next[pass->links[i] = (uint32_t)(hash >> (64 - all->bits))]++;
        __builtin_prefetch(&all->keys[i], true);
    }
    edges[0] = start;
    for (uint32_t i = 0; i < 1U << all->bits; i++) {
        edges[i + 1] = edges[i] + next[i];
        next[i] = edges[i];
    }
    for (uint32_t i = start; i < end; i++) {
        const uint32_t place = next[pass->links[i]]++;
        all->keys[place].value = value_at(pass, i, width);
        all->sources[place] = (uint16_t)i;
    }
}

static void scatter(void *context, uint64_t item, unsigned thread) {
    const struct hash_pass pass = *(const struct hash_pass *)context; /* which no store can alias */
    if (pass.keys.field.width == 8) scatter_with(&pass, pass.start + item, 8);
    else scatter_with(&pass, pass.start + item, 4);
}

static void prefetch_piece(const struct partitions *all, uint64_t tile, uint64_t partition) {
    enum { MAX_KEYS = 128 };
    const uint32_t *edges = edges_of(all, tile) + partition;
    const uint32_t end = MIN(edges[1], edges[0] + MAX_KEYS);
    for (uint32_t i = edges[0]; i < end; i += LINE_BYTES / sizeof *all->keys)
        __builtin_prefetch(&all->keys[i], true);
    __builtin_prefetch(&all->keys[end], true);
    __builtin_prefetch(&all->sources[edges[0]]);
    __builtin_prefetch(&all->sources[end]);
}

static void match_piece(const struct hash_pass *pass, struct partition_slot *slots, uint64_t tile,
                        uint64_t partition) {
    const struct partitions all = pass->partitions;
    const struct hash_table table = pass->table;
    const uint32_t *edges = edges_of(&all, tile) + partition, mask = (1U << all.table_bits) - 1;
    const bool nans_differ = pass->nans_differ;
    for (uint32_t place = edges[0], end = edges[1]; place < end; place++) {
        union partitioned_key *key = &all.keys[place];
        const uint64_t value = key->value;
        const uint32_t index = (uint32_t)(tile * TILE_KEYS) + all.sources[place];
        key->value = 0;
        if (nans_differ && is_nan_ordinal(&pass->keys.field, value)) continue;
        uint32_t at = (uint32_t)(hash_of_value(&table, value) << all.bits >> (64 - all.table_bits));
        unsigned step = 1;
        for (; slots[at].after && slots[at].value != value && step < MAX_CHAIN; step++)
            at = (at + step) & mask;
        struct partition_slot *slot = &slots[at];
        if (step == MAX_CHAIN) {
            STORE_RELAXED(pass->has_given_up, true);
            return;
        }
        if (!slot->after) {
            *slot = (struct partition_slot){value, index, place + 1};
            continue;
        }
        key->found.link = index - slot->first;
        all.keys[slot->after - 1].found.tally++;
    }
}

/* The tiles go in order, so the first of a key comes first. */
static void match(void *context, uint64_t item, unsigned thread) {
    const struct hash_pass *pass = context;
    const struct partitions *all = &pass->partitions;
    const uint64_t partition = pass->start + item, tiles = divide_up(pass->keys.length, TILE_KEYS);
    struct partition_slot *slots = all->tables + ((size_t)thread << all->table_bits);
    memset(slots, 0, sizeof *slots << all->table_bits);
    for (uint64_t tile = 0; tile < tiles && !LOAD_RELAXED(pass->has_given_up); tile++) {
        __builtin_prefetch(edges_of(all, MIN(tile + 2 * TILES_AHEAD, tiles - 1)) + partition);
        if (tile + TILES_AHEAD < tiles) prefetch_piece(all, tile + TILES_AHEAD, partition);
        match_piece(pass, slots, tile, partition);
    }
}

static void gather(void *context, uint64_t item, unsigned thread) {
    const struct hash_pass *pass = context;
    const uint64_t tile = pass->start + item, start = tile * TILE_KEYS, end = tile_end(pass, tile);
    const union partitioned_key *keys = pass->partitions.keys;
    const uint16_t *sources = pass->partitions.sources;
    uint32_t *links = pass->links + start,
             *tallies = pass->counts_keys ? pass->tallies + start : NULL;
    memset(links, 0, (end - start) * sizeof *links); /* which brings them to the cache in order */
    if (tallies) memset(tallies, 0, (end - start) * sizeof *tallies);
    for (uint64_t place = start; place < end; place++) {
        links[sources[place]] = keys[place].found.link;
        if (tallies) tallies[sources[place]] = keys[place].found.tally;
    }
}

void parallel_partition_pass(const struct engine *engine, const struct hash_pass *pass) {
    const bool matches = pass->kind == HASH_MATCH;
    const uint64_t threads = MIN(pass->length, matches ? pass->partitions.table_count : UINT_MAX);
    pool_for(engine->pool, (unsigned)threads, pass->length,
             matches                      ? match
             : pass->kind == HASH_SCATTER ? scatter
                                          : gather,
             (void *)pass);
}
