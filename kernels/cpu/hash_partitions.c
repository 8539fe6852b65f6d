/* Every random access stays within a tile or a partition's table, and none is atomic.
 *
 * New memory costs more than the work does. So the partitioned keys lie in the arrays that their
 * results end in: the low halves in links, and the high ones in tallies. */
#include "kernels/cpu/hash_partitions.h"

#include "kernels/cpu/hash_numbers.h"
#include "kernels/cpu/pages.h"

enum {
    TILES_AHEAD = 4,
    QUEUE_KEYS = 64,
    /* Each tile starts so many partitions later than the last, or all of a partition's pieces would
     * compete for a few sets of a cache. */
    TILE_ROTATION = 37,
    /* Threads take partitions so far apart, since neighbours share lines. It is odd. */
    PARTITION_STRIDE = 9,
};

static uint32_t *edges_of(const struct partitions *all, uint64_t tile) {
    return all->edges + tile * ((UINT64_C(1) << all->bits) + 1);
}

static uint32_t piece_of(const struct partitions *all, uint64_t tile, uint64_t partition) {
    return (uint32_t)(partition + tile * TILE_ROTATION) & ((1U << all->bits) - 1);
}

static uint32_t tile_length(const struct hash_pass *pass, uint64_t tile) {
    return (uint32_t)MIN(pass->keys.length - tile * TILE_KEYS, TILE_KEYS);
}

static union partitioned_key *tile_buffer(const struct hash_pass *pass, unsigned thread) {
    return pass->partitions.keys + (size_t)thread * TILE_KEYS;
}

/* A stable counting sort. It keeps each key's piece in links, since the key may change. */
HOST_DEVICE void scatter_with(const struct hash_pass *pass, uint64_t tile, unsigned width) {
    const struct partitions *all = &pass->partitions;
    const uint32_t start = (uint32_t)(tile * TILE_KEYS), length = tile_length(pass, tile);
    uint32_t *edges = edges_of(all, tile), *links = pass->links + start, next[MAX_PARTITIONS] = {0};
    uint16_t *sources = all->sources + start;
    for (uint32_t i = 0; i < length; i++) {
        const uint64_t hash = hash_of_value(
            &pass->table, value_in(&pass->keys.elements, &pass->keys.field, start + i, width));
        next[links[i] = piece_of(all, tile, hash >> (64 - all->bits))]++;
    }
    memset(sources, 0, length * sizeof *sources); /* which brings them to the cache in order */
    edges[0] = start;
    for (uint32_t i = 0; i < 1U << all->bits; i++) {
        edges[i + 1] = edges[i] + next[i];
        next[i] = edges[i] - start;
    }
    for (uint32_t i = 0; i < length; i++) sources[next[links[i]]++] = (uint16_t)i;
    for (uint32_t i = 0; i < length; i++) {
        const uint64_t value =
            value_in(&pass->keys.elements, &pass->keys.field, start + sources[i], width);
        links[i] = (uint32_t)value;
        if (width == 8) pass->tallies[start + i] = (uint32_t)(value >> 32);
    }
}

static void scatter(void *context, uint64_t item, unsigned thread) {
    const struct hash_pass pass = *(const struct hash_pass *)context; /* which no store can alias */
    if (pass.keys.field.width == 8) scatter_with(&pass, pass.start + item, 8);
    else scatter_with(&pass, pass.start + item, 4);
}

static void prefetch_piece(const struct hash_pass *pass, const uint32_t *edges) {
    enum { MAX_KEYS = 128, LINE_KEYS = LINE_BYTES / sizeof *pass->links };
    const uint32_t end = MIN(edges[1], edges[0] + MAX_KEYS);
    for (uint32_t i = edges[0] / LINE_KEYS * LINE_KEYS; i < end; i += LINE_KEYS) {
        __builtin_prefetch(&pass->links[i], true);
        if (pass->tallies) __builtin_prefetch(&pass->tallies[i], true);
        __builtin_prefetch(&pass->partitions.sources[i]);
    }
}

/* Some keys of a partition, in order, whose slots are on their way to the nearest cache. */
struct queue {
    unsigned count;
    struct queued_key {
        uint64_t value;
        uint32_t place, home;
    } keys[QUEUE_KEYS];
};

/* With no branch on whether a key is new, since that could not be predicted. */
static void match_queue(const struct hash_pass *pass, struct partition_slot *slots,
                        struct queue *queue) {
    const uint32_t mask = (1U << pass->partitions.table_bits) - 1;
    const uint16_t *sources = pass->partitions.sources;
    uint32_t *links = pass->links, *tallies = pass->counts_keys ? pass->tallies : NULL;
    struct queued_key *const end = queue->keys + queue->count;
    uint32_t repeated[QUEUE_KEYS] = {0}, repeats = 0;
    queue->count = 0;
    for (const struct queued_key *key = queue->keys; key < end; key++) {
        const uint32_t place = key->place, index = place / TILE_KEYS * TILE_KEYS + sources[place];
        uint32_t at = key->home;
        for (unsigned step = 1;
             (slots[at].value ^ key->value) & -(uint64_t)(slots[at].after != 0);) {
            at = (at + step) & mask;
            if (++step < MAX_CHAIN) continue;
            STORE_RELAXED(pass->has_given_up, true);
            return;
        }
        const uint32_t if_new = -(uint32_t)!slots[at].after;
        const struct partition_slot slot = {key->value, slots[at].first | (index & if_new),
                                            slots[at].after | ((place + 1) & if_new)};
        slots[at] = slot;
        links[place] = index - slot.first;
        repeated[repeats] = slot.after - 1;
        repeats += 1 + if_new;
    }
    for (unsigned i = 0; tallies && i < repeats; i++) tallies[repeated[i]]++;
}

HOST_DEVICE void queue_piece(const struct hash_pass *pass, struct partition_slot *slots,
                             struct queue *queue, const uint32_t *edges, bool is_wide) {
    const struct partitions *all = &pass->partitions;
    unsigned count = queue->count;
    for (uint32_t place = edges[0], end = edges[1]; place < end; place++) {
        const uint64_t value =
            pass->links[place] | (is_wide ? (uint64_t)pass->tallies[place] << 32 : 0);
        if (pass->counts_keys) pass->tallies[place] = 0;
        if (pass->nans_differ && is_nan_ordinal(&pass->keys.field, value)) {
            pass->links[place] = 0;
            continue;
        }
        const uint64_t home =
            hash_of_value(&pass->table, value) << all->bits >> (64 - all->table_bits);
        __builtin_prefetch(&slots[home], true);
        queue->keys[count++] = (struct queued_key){value, place, (uint32_t)home};
        if (count < QUEUE_KEYS) continue;
        queue->count = count;
        match_queue(pass, slots, queue);
        count = 0;
    }
    queue->count = count;
}

/* The tiles go in order, so the first of a key comes first. */
static void match(void *context, uint64_t item, unsigned thread) {
    const struct hash_pass pass = *(const struct hash_pass *)context;
    const struct partitions *all = &pass.partitions;
    const uint64_t partition = (pass.start + item) * PARTITION_STRIDE;
    const uint64_t tiles = divide_up(pass.keys.length, TILE_KEYS);
    struct partition_slot *slots = all->tables + ((size_t)thread << all->table_bits);
    struct queue queue = {0};
    memset(slots, 0, sizeof *slots << all->table_bits);
    for (uint64_t tile = 0; tile < tiles && !LOAD_RELAXED(pass.has_given_up); tile++) {
        const uint64_t near = tile + TILES_AHEAD, far = near + TILES_AHEAD;
        if (far < tiles) __builtin_prefetch(edges_of(all, far) + piece_of(all, far, partition));
        if (near < tiles)
            prefetch_piece(&pass, edges_of(all, near) + piece_of(all, near, partition));
        const uint32_t *edges = edges_of(all, tile) + piece_of(all, tile, partition);
        if (pass.keys.field.width == 8) queue_piece(&pass, slots, &queue, edges, true);
        else queue_piece(&pass, slots, &queue, edges, false);
    }
    match_queue(&pass, slots, &queue);
}

static void gather(void *context, uint64_t item, unsigned thread) {
    const struct hash_pass *pass = context;
    const uint64_t tile = pass->start + item, start = tile * TILE_KEYS;
    const uint32_t length = tile_length(pass, tile);
    const uint16_t *sources = pass->partitions.sources + start;
    union partitioned_key *keys = tile_buffer(pass, thread);
    uint32_t *links = pass->links + start,
             *tallies = pass->counts_keys ? pass->tallies + start : NULL;
    for (uint32_t i = 0; i < length; i++)
        keys[sources[i]] = (union partitioned_key){.found = {links[i], tallies ? tallies[i] : 0}};
    for (uint32_t i = 0; i < length; i++) links[i] = keys[i].found.link;
    for (uint32_t i = 0; tallies && i < length; i++) tallies[i] = keys[i].found.tally;
}

static void prepare_to_scatter(struct pool *pool, const struct hash_pass *pass) {
    const uint64_t start = pass->start * TILE_KEYS;
    const uint64_t length = MIN(pass->length * TILE_KEYS, pass->keys.length - start);
    touch_huge_pages(pool, pass->links + start, length * sizeof *pass->links);
    if (pass->tallies)
        touch_huge_pages(pool, pass->tallies + start, length * sizeof *pass->tallies);
    touch_huge_pages(pool, pass->partitions.sources + start, length * sizeof(uint16_t));
}

void parallel_partition_pass(const struct engine *engine, const struct hash_pass *pass) {
    const bool scatters = pass->kind == HASH_SCATTER;
    const uint64_t threads = MIN(pass->length, scatters ? UINT_MAX : pass->partitions.table_count);
    if (scatters) prepare_to_scatter(engine->pool, pass);
    pool_for(engine->pool, (unsigned)threads, pass->length,
             scatters                   ? scatter
             : pass->kind == HASH_MATCH ? match
                                        : gather,
             (void *)pass);
}
