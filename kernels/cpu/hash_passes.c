/* A table outgrows the caches, so each loop goes by batches, and prefetches for each. */
#include "kernels/cpu/hash_passes.h"

#include "kernels/cpu/hash_numbers.h"
#include "kernels/cpu/hash_partitions.h"
#include "kernels/cpu/hash_texts.h"
#include "kernels/cpu/pages.h"
#include "kernels/passes/hash_items.h"

enum { BATCH = 64, CHUNK_ITEMS = 128 * BATCH, LONG_CHUNK_BYTES = 256 * KIB };

/* Enough to have seen all the texts of a column that has few, and to keep the threads busy. */
enum { EARLY_KEYS = 32 * CHUNK_ITEMS };

typedef void chunk_loop(const struct hash_pass *pass, uint64_t start, uint64_t end);

/* Calls a loop with the access that suits its keys, as a constant. */
#define WITH_ACCESS(width, loop, pass, ...)                                                        \
    ((width) == 8               ? loop(pass, __VA_ARGS__, (struct key_access){8, 0, 1, false})     \
     : (width) == 4             ? loop(pass, __VA_ARGS__, (struct key_access){4, 0, 1, false})     \
     : (pass)->keys.plain_bytes ? loop(pass, __VA_ARGS__, (struct key_access){0, 0, 1, true})      \
                                : loop(pass, __VA_ARGS__, any_keys))

static const struct key_access any_keys = {0, 0, 1, false};

/* What a batch's keys find in their home slots. */
struct batch {
    struct hashed_key keys[BATCH];
    uint32_t candidates[BATCH]; /* the index there if the tags match, or else 0 */
    uint64_t is_taken;          /* a bit for each key */
};

/* For a ragged key, only where it lies. */
HOST_DEVICE void prefetch_key(const struct key_source *keys, uint32_t index,
                              struct key_access access) {
    if (!access.width && keys->rows.starts) __builtin_prefetch(keys->rows.starts + index);
    else __builtin_prefetch(key_at(keys, index, access).data);
}

/* With no branch on what a slot holds, since none could be predicted. */
HOST_DEVICE void hash_batch(const struct hash_pass *pass, const struct key_source *source,
                            uint64_t start, unsigned count, struct batch *out,
                            struct key_access access) {
    const struct hash_table *table = &pass->table;
    for (unsigned i = 0; i < count; i++) {
        out->keys[i] = hash_key(pass, source, start + i, access);
        __builtin_prefetch(&table->slots[home_slot(table, out->keys[i].hash)]);
    }
    out->is_taken = 0;
    for (unsigned i = 0; i < count; i++) {
        const uint64_t hash = out->keys[i].hash;
        const uint32_t held =
            __atomic_load_n(&table->slots[home_slot(table, hash)], __ATOMIC_RELAXED);
        const uint32_t may_match = (held != 0) & has_tag_of(table, held, hash);
        out->candidates[i] = index_in(table, held) & -may_match;
        out->is_taken |= (uint64_t)(held != 0) << i;
        prefetch_key(&pass->keys, out->candidates[i], access);
    }
    for (unsigned i = 0; !access.width && pass->keys.rows.starts && i < count; i++)
        __builtin_prefetch(key_at(&pass->keys, out->candidates[i], access).data);
}

HOST_DEVICE void insert_with(const struct hash_pass *pass, uint64_t start, uint64_t end,
                             struct key_access access) {
    for (; start < end; start += BATCH) {
        const unsigned count = (unsigned)MIN(end - start, BATCH);
        struct batch batch;
        hash_batch(pass, &pass->keys, start, count, &batch, access);
        const struct hashed_key *keys = batch.keys;
        for (unsigned i = 0, head = 0; i < count; i++) {
            if (!access.width || keys[i].value != keys[head].value || keys[i].is_alone) head = i;
            if (head == i) table_insert(pass, &keys[i], (uint32_t)(start + i), access);
            else link_keys(pass, (uint32_t)(start + head), (uint32_t)(start + i));
        }
    }
}

static void insert(const struct hash_pass *pass, uint64_t start, uint64_t end) {
    WITH_ACCESS(plain_width(pass, &pass->keys), insert_with, pass, start, end);
}

/* Sets a byte for each probe that is in the set. */
HOST_DEVICE void find_keys(const struct hash_pass *pass, uint64_t at, unsigned count,
                           uint8_t *found, struct key_access access) {
    for (unsigned first = 0; first < count; first += BATCH) {
        struct batch batch;
        hash_batch(pass, &pass->probes, at + first, MIN(count - first, BATCH), &batch, access);
        for (uint64_t left = batch.is_taken; left; left &= left - 1) {
            const unsigned i = LOWEST_BIT(left);
            found[first + i] = table_has(pass, &batch.keys[i], at + first + i, access);
        }
    }
}

/* Of bytes that are 0 or 1. */
static uint64_t as_bits(const uint8_t *bytes) {
    uint64_t word = 0;
    for (unsigned at = 0; at < WORD_BITS; at += 8)
        word |= AT(const uint64_t, bytes + at) * UINT64_C(0x0102040810204080) >> 56 << at;
    return word;
}

HOST_DEVICE void probe_with(const struct hash_pass *pass, uint64_t start, uint64_t end,
                            struct key_access access) {
    uint64_t passed = 0;
    for (; start < end; start += PROBE_BATCH) {
        const unsigned count = (unsigned)MIN(end - start, PROBE_BATCH);
        const uint64_t at = start - pass->start;
        uint8_t found[PROBE_BATCH] = {0};
        if (pass->keys.elements.data) { /* an empty set may have none */
            if (access.width) find_numbers(pass, at, count, found);
            else find_keys(pass, at, count, found, access);
        }
        for (unsigned i = 0; pass->invert && i < count; i++) found[i] ^= 1;
        if (pass->mask.capacity) memcpy(pass->mask.data + at, found, count);
        for (unsigned i = 0; i < count; i += WORD_BITS) {
            const uint64_t word = as_bits(found + i);
            if (pass->flags.words) pass->flags.words[(start + i) / WORD_BITS] = word;
            passed += COUNT_BITS(word);
        }
    }
    __atomic_fetch_add(pass->total, passed, __ATOMIC_RELAXED);
}

static void probe(const struct hash_pass *pass, uint64_t start, uint64_t end) {
    WITH_ACCESS(probing_width(pass), probe_with, pass, start, end);
}

static void add_to_tally(const struct hash_pass *pass, uint32_t first, uint32_t count) {
    if (count) ATOMIC_ADD(&pass->tallies[first], count);
}

static uint32_t linked(const struct hash_pass *pass, uint64_t index) {
    return (uint32_t)index - LOAD_RELAXED(&pass->links[index]);
}

static void count_firsts(const struct hash_pass *pass, uint64_t start, uint64_t end) {
    uint32_t early[EARLY_FIRSTS] = {0};
    for (uint64_t i = start; i < end;) {
        if (i + BATCH < end) __builtin_prefetch(&pass->tallies[linked(pass, i + BATCH)], true);
        const uint32_t first = linked(pass, i);
        uint32_t count = first != i;
        while (++i < end && linked(pass, i) == first) count++;
        if (first < EARLY_FIRSTS) early[first] += count;
        else add_to_tally(pass, first, count);
    }
    for (uint32_t first = 0; first < MIN(EARLY_FIRSTS, pass->keys.length); first++)
        add_to_tally(pass, first, early[first]);
}

static void resolve(const struct hash_pass *pass, uint64_t start, uint64_t end) {
    for (uint64_t i = start; i < end; i++) {
        if (i + BATCH < end) __builtin_prefetch(&pass->links[linked(pass, i + BATCH)]);
        resolve_link(pass, (uint32_t)i);
    }
    if (pass->counts_keys) count_firsts(pass, start, end);
}

static void hand_on(const struct hash_pass *pass, uint64_t start, uint64_t end) {
    for (; start < end; start += 64)
        for (uint64_t word = pass->flags.words[start / 64]; word; word &= word - 1)
            hand_on_tally(pass, (uint32_t)start + LOWEST_BIT(word));
}

/* A bit for each of up to 64 keys that has no link. */
static uint64_t unlinked(const uint32_t *links, size_t count) {
    uint8_t is_first[WORD_BITS] = {0};
    for (size_t i = 0; i < count; i++) is_first[i] = !links[i];
    return as_bits(is_first);
}

static void flag(const struct hash_pass *pass, uint64_t start, uint64_t end) {
    const bool keeps_all_firsts = !pass->absorbs && !pass->mask.capacity && pass->min_count < 2;
    for (; start < end; start += 64) {
        const uint64_t count = MIN(end - start, 64);
        uint64_t *const flags = &pass->flags.words[start / 64], word = 0;
        if (keeps_all_firsts) word = unlinked(pass->links + start, count);
        else
            for (uint64_t left = pass->absorbs ? *flags : UINT64_MAX >> (64 - count); left;
                 left &= left - 1)
                word |= left & -left & -(uint64_t)is_kept(pass, (uint32_t)start + LOWEST_BIT(left));
        *flags = word;
    }
}

HOST_DEVICE void list_with(const struct hash_pass *pass, uint64_t start, uint64_t end,
                           struct key_access access) {
    for (uint32_t rank = (uint32_t)rank_of(&pass->flags, start); start < end; start += 64)
        for (uint64_t word = pass->flags.words[start / 64]; word; word &= word - 1)
            list_first(pass, pass->lists[0], (uint32_t)start + LOWEST_BIT(word), rank++, access);
}

static void list(const struct hash_pass *pass, uint64_t start, uint64_t end) {
    WITH_ACCESS(plain_width(pass, &pass->keys), list_with, pass, start, end);
}

HOST_DEVICE void merge_with(const struct hash_pass *pass, uint64_t start, uint64_t end,
                            struct key_access access) {
    const uint32_t count = (uint32_t)*pass->total;
    for (uint64_t item = start; item < MIN(end, count); item++)
        merge_item(pass, pass->lists[pass->current], pass->lists[!pass->current], count,
                   pass->run_length, (uint32_t)item, access);
}

static void merge(const struct hash_pass *pass, uint64_t start, uint64_t end) {
    WITH_ACCESS(0, merge_with, pass, start, end);
}

HOST_DEVICE void emit_with(const struct hash_pass *pass, uint64_t start, uint64_t end,
                           struct key_access access) {
    const uint32_t *firsts = pass->lists[pass->current].firsts;
    for (uint64_t rank = start; rank < end; rank++) {
        const uint32_t later = firsts[MIN(rank + BATCH, end - 1)];
        prefetch_key(&pass->keys, later, access);
        if (pass->tallies) __builtin_prefetch(&pass->tallies[later], true);
        emit_first(pass, firsts[rank], (uint32_t)rank, rank - pass->start, access);
    }
}

static void emit(const struct hash_pass *pass, uint64_t start, uint64_t end) {
    WITH_ACCESS(plain_width(pass, &pass->keys), emit_with, pass, start, MIN(end, *pass->total));
}

static void look_up(const struct hash_pass *pass, uint64_t start, uint64_t end) {
    for (uint64_t i = start; i < end; i++) {
        if (i + BATCH < end) __builtin_prefetch(&pass->tallies[linked(pass, i + BATCH)]);
        put_number(&pass->inverse, i - pass->start, inverse_of(pass, i));
    }
}

static void sum_lengths(const struct hash_pass *pass, uint64_t start, uint64_t end) {
    uint64_t *starts = pass->kept_starts, sum = starts[start];
    for (uint64_t i = start + 1; i <= end; i++) starts[i] = sum += starts[i];
}

static void write_offsets(const struct hash_pass *pass, uint64_t start, uint64_t end) {
    const struct rows kept = kept_rows(pass, *pass->total);
    for (uint64_t edge = start; edge < end; edge++) write_offset(pass, &kept, edge);
}

static void copy_kept_rows(const struct hash_pass *pass, uint64_t start, uint64_t end) {
    const struct rows kept = kept_rows(pass, *pass->total);
    copy_rows(pass, pass->lists[pass->current].firsts, &kept, start, end, any_keys);
}

static uint64_t chunk_items(const struct hash_pass *pass) {
    const uint64_t size = pass->keys.elements.size;
    switch (pass->kind) {
    case HASH_SUM_LENGTHS: return pass->length;
    case HASH_COPY_ROWS: return round_up(LONG_CHUNK_BYTES / size, BATCH);
    case HASH_INSERT:
    case HASH_MERGE:
        return MIN(divide_up(LONG_CHUNK_BYTES, size * pass->keys.mean_length), CHUNK_ITEMS);
    case HASH_CODE: return MIN(divide_up(LONG_CHUNK_BYTES, pass->probes.mean_length), CHUNK_ITEMS);
    default: return CHUNK_ITEMS;
    }
}

static void run_chunk(void *context, uint64_t chunk, unsigned thread) {
    static chunk_loop *const loops[] = {[HASH_INSERT] = insert,
                                        [HASH_PROBE] = probe,
                                        [HASH_RESOLVE] = resolve,
                                        [HASH_FLAG] = flag,
                                        [HASH_LIST] = list,
                                        [HASH_MERGE] = merge,
                                        [HASH_EMIT] = emit,
                                        [HASH_LOOK_UP] = look_up,
                                        [HASH_SUM_LENGTHS] = sum_lengths,
                                        [HASH_OFFSETS] = write_offsets,
                                        [HASH_COPY_ROWS] = copy_kept_rows,
                                        [HASH_CODE] = code_texts};
    const struct hash_pass pass = *(const struct hash_pass *)context; /* which no store can alias */
    const uint64_t items = chunk_items(&pass), start = pass.start + chunk * items;
    chunk_loop *const loop = pass.kind == HASH_RESOLVE && pass.absorbs ? hand_on : loops[pass.kind];
    loop(&pass, start, MIN(start + items, pass.start + pass.length));
}

/* The table, the flags, and the links and tallies of the first `count` keys. */
static void touch_for_keys(struct pool *pool, const struct hash_pass *pass, uint64_t count) {
    const uint64_t bytes = MIN(count * sizeof *pass->links, MAX_TOUCHED_BYTES / 2);
    const struct page_span spans[] = {
        {pass->table.slots, pass->table.capacity * sizeof *pass->table.slots},
        {pass->flags.words, MIN(pass->keys.length / 8, MAX_TOUCHED_BYTES)},
        {pass->links, bytes},
        {pass->tallies, bytes}};
    touch_spans(pool, spans, COUNT_OF(spans));
}

/* A new page that is read before it is written faults twice, and the second fault can break a huge
 * page into small ones. */
static void prepare_to_insert(struct pool *pool, const struct hash_pass *pass) {
    if (pass->start) return;
    if (pass->absorbs && pass->keys.length >= EARLY_KEYS)
        touch_for_keys(pool, pass, pass->retried ? pass->keys.length : EARLY_KEYS);
    touch_all_pages(pool, pass->table.slots, pass->table.capacity * sizeof *pass->table.slots);
    touch_all_pages(pool, pass->links, pass->retried * sizeof *pass->links);
    if (pass->counts_keys)
        touch_all_pages(pool, pass->tallies, pass->retried * sizeof *pass->tallies);
}

static void prepare_to_list(struct pool *pool, const struct hash_pass *pass) {
    const struct key_list *to = pass->lists;
    const uint64_t first = rank_of(&pass->flags, pass->start);
    const uint64_t count = rank_of(&pass->flags, pass->start + pass->length) - first;
    touch_huge_pages(pool, to->firsts + first, count * sizeof *to->firsts);
    if (pass->sorts) touch_huge_pages(pool, to->prefixes + first, count * sizeof *to->prefixes);
}

static void prepare_to_emit(struct pool *pool, const struct hash_pass *pass) {
    const uint64_t count = MIN(pass->length, *pass->total - MIN(pass->start, *pass->total));
    if (!pass->keys.rows.count) touch_output(pool, &pass->output, count);
    touch_output(pool, &pass->counts, count);
    touch_output(pool, &pass->indices, count);
}

static void prepare_pages(struct pool *pool, const struct hash_pass *pass) {
    switch (pass->kind) {
    case HASH_INSERT: prepare_to_insert(pool, pass); break;
    case HASH_LIST: prepare_to_list(pool, pass); break;
    case HASH_EMIT: prepare_to_emit(pool, pass); break;
    case HASH_PROBE: touch_output(pool, &pass->mask, pass->length); break;
    case HASH_CODE:
        touch_huge_pages(pool, pass->codes + pass->start, pass->length * sizeof *pass->codes);
        break;
    case HASH_LOOK_UP: touch_output(pool, &pass->inverse, pass->length); break;
    case HASH_OFFSETS: touch_output(pool, &pass->output_offsets, pass->length); break;
    case HASH_COPY_ROWS: touch_output(pool, &pass->output, pass->length); break;
    default: break;
    }
}

static unsigned threads_for(const struct hash_pass *pass) {
    return (unsigned)MIN(divide_up(pass->length, 2 * chunk_items(pass)), UINT_MAX);
}

static void insert_some_texts(const struct engine *engine, struct hash_pass pass, uint64_t start,
                              uint64_t end) {
    pass.start = start;
    pass.length = end - start;
    if (pass.length) parallel_insert_texts(engine, &pass, threads_for(&pass), chunk_items(&pass));
}

static bool early_keys_end_with_new_texts(const struct hash_pass *pass) {
    uint64_t flags = 0;
    for (uint64_t at = EARLY_KEYS - CHUNK_ITEMS; at < EARLY_KEYS; at += WORD_BITS)
        flags |= pass->flags.words[at / WORD_BITS];
    return flags;
}

/* Only a new text uses its link and tally, so the early keys tell if the rest need their pages. */
static void insert_texts(const struct engine *engine, const struct hash_pass *pass) {
    uint64_t start = pass->start;
    const uint64_t end = start + pass->length;
    if (pass->absorbs && !pass->retried && start < EARLY_KEYS && end >= EARLY_KEYS) {
        insert_some_texts(engine, *pass, start, EARLY_KEYS);
        start = EARLY_KEYS;
        if (early_keys_end_with_new_texts(pass))
            touch_for_keys(engine->pool, pass, pass->keys.length);
    }
    insert_some_texts(engine, *pass, start, end);
}

void parallel_hash_pass(const struct engine *engine, const struct hash_pass *pass) {
    if (pass->kind == HASH_SCATTER || pass->kind == HASH_MATCH || pass->kind == HASH_GATHER) {
        parallel_partition_pass(engine, pass);
        return;
    }
    const uint64_t chunks = divide_up(pass->length, chunk_items(pass));
    prepare_pages(engine->pool, pass);
    if (pass->kind == HASH_INSERT && pass->keys.texts.offsets) insert_texts(engine, pass);
    else pool_for(engine->pool, threads_for(pass), chunks, run_chunk, (void *)pass);
}
