/* A batch is the keys of one word of flags. Its misses in the caches overlap. */
#include "kernels/cpu/hash_texts.h"

#include <stdlib.h>

#include "kernels/cpu/hash_columns.h"
#include "kernels/cpu/pool.h"
#include "kernels/cpu/text_cells.h"
#include "proto/util/base.h"

enum { BATCH = 64, MAX_KNOWN = 8192, KNOWN_SLOTS = 8 * MAX_KNOWN, MIN_KEYS_TO_KNOW = 1024 };

/* The first texts that a thread has seen repeated, which it can then count with no shared memory.
 */
struct known_texts {
    struct known_text {
        uint64_t head[2], length;
        uint32_t holder, count;
    } texts[1 + MAX_KNOWN];
    uint16_t slots[KNOWN_SLOTS]; /* linear probing; 0 if empty */
    uint32_t count;
    uint64_t hits, misses; /* since it has been full */
};

/* One thread's, for a pass. Its keys come in order, so a holder that it has found is earlier. */
struct inserter {
    struct known_texts *known; /* may be NULL, which costs only speed */
    struct near_tallies near;
};

struct text_batch {
    unsigned count;
    uint32_t indices[BATCH];
    uint64_t hashes[BATCH];
    struct text_view texts[BATCH];
};

HOST_DEVICE void prefetch_slot(const struct hash_table *table, uint64_t hash) {
    const uint32_t *home = &table->slots[home_slot(table, hash)];
    __builtin_prefetch(home);
    __builtin_prefetch(home + 3);
}

/* The key that has this hash's tag in one of its first slots, or NO_SLOT. It has no branch, since
 * none could be predicted. */
HOST_DEVICE uint32_t likely_holder(const struct hash_table *table, uint64_t hash) {
    uint32_t slot = home_slot(table, hash), found = 0;
    for (unsigned step = 1; step <= 3; step++) {
        const uint32_t held = LOAD_RELAXED(&table->slots[slot]);
        found = MAX(found, held & -(uint32_t)has_tag_of(table, held, hash));
        slot = next_slot(table, slot, step);
    }
    return index_in(table, found) | -(uint32_t)!found;
}

/* Pairs the keys that have a likely holder with that, and gives their count. Any other will take a
 * slot, whose line its thread has only shared so far. Atomics would wait for each in turn. */
HOST_DEVICE unsigned pair_with_holders(const struct hash_pass *pass, const struct text_batch *batch,
                                       struct row_pair *out) {
    uint32_t wanted[BATCH];
    unsigned count = 0;
    for (unsigned i = 0; i < batch->count; i++) {
        const uint32_t holder = likely_holder(&pass->table, batch->hashes[i]);
        out[count] = (struct row_pair){batch->indices[i], holder};
        wanted[i - count] = home_slot(&pass->table, batch->hashes[i]);
        count += holder != NO_SLOT;
    }
    for (unsigned i = 0; pass->kind == HASH_INSERT && i < batch->count - count; i++)
        __builtin_prefetch(&pass->table.slots[wanted[i]], true);
    for (unsigned i = 0; pass->absorbs && pass->counts_keys && i < count; i++)
        __builtin_prefetch(&pass->tallies[out[i].other], true);
    return count;
}

/* After its slot, a look-up reads the offsets of the key there, and then its bytes. */
HOST_DEVICE void prefetch_holders(const struct hash_pass *pass, const struct text_batch *batch) {
    const struct texts *keys = &pass->keys.texts;
    struct row_pair pairs[BATCH];
    const unsigned count = pair_with_holders(pass, batch, pairs);
    for (unsigned i = 0; i < count; i++)
        __builtin_prefetch(keys->offsets + (uint64_t)pairs[i].other * keys->offset_size);
    for (unsigned i = 0; keys->size && i < count; i++) {
        __builtin_prefetch(head_byte(keys, pairs[i].other, 0));
        __builtin_prefetch(head_byte(keys, pairs[i].other, HEAD_BYTES - 1));
    }
}

/* Known texts */

/* In a block with LINE_BYTES to spare, so that no text straddles two lines. */
static struct known_texts *no_known_texts(char *block) {
    struct known_texts *known = (struct known_texts *)(block + -(uintptr_t)block % LINE_BYTES);
    memset(known->slots, 0, sizeof known->slots);
    known->texts[0] = (struct known_text){.length = UINT64_MAX}; /* an empty slot's */
    known->hits = known->misses = known->count = 0;
    return known;
}

HOST_DEVICE bool starts_alike(const struct known_text *known, const struct text_view *text) {
    return !((known->length ^ text->length) | (known->head[0] ^ text->head[0]) |
             (known->head[1] ^ text->head[1]));
}

/* A look that seldom finds its text costs more than it saves. */
static bool is_worth_asking(const struct known_texts *known) {
    return known && known->count && known->misses < MAX_KNOWN + 3 * known->hits;
}

/* Cheaper than the table's hash. Here a collision costs only a little time. */
HOST_DEVICE uint16_t short_text_home(const struct hash_table *table, const struct text_view *text) {
    return (uint16_t)((text->head[0] * table->multiplier + text->head[1] * (table->salt | 1)) >>
                      48);
}

/* The slot that has this text, or else the empty one where it would go. */
HOST_DEVICE uint16_t *known_slot(const struct hash_pass *pass, struct known_texts *known,
                                 const struct text_view *text, uint64_t hash) {
    const uint16_t home =
        text->length <= HEAD_BYTES ? short_text_home(&pass->table, text) : (uint16_t)(hash >> 48);
    for (uint16_t at = home;; at++) {
        if (!known->slots[at]) return &known->slots[at];
        const struct known_text *other = &known->texts[known->slots[at]];
        if (!starts_alike(other, text)) continue;
        if (text->length <= HEAD_BYTES) return &known->slots[at];
        const struct text_view whole = text_span(&pass->keys.texts, other->holder, one_thread);
        if (whole.length == text->length && !tails_differ(text, &whole, one_thread))
            return &known->slots[at];
    }
}

HOST_DEVICE void learn_text(const struct hash_pass *pass, struct known_texts *known,
                            const struct text_view *text, uint64_t hash, uint32_t holder) {
    if (!known || known->count == MAX_KNOWN) return;
    uint16_t *slot = known_slot(pass, known, text, hash);
    if (*slot) return;
    *slot = (uint16_t)++known->count;
    known->texts[*slot] =
        (struct known_text){{text->head[0], text->head[1]}, text->length, holder, 0};
}

/* Inserting. Each takes a bit for each key to insert, from `base`, and gives those that joined. */

/* With a constant size of offsets. */
HOST_DEVICE void read_texts(const struct hash_pass *pass, uint32_t base, uint64_t wanted,
                            uint8_t offset_size, bool prefetches, struct text_batch *out) {
    const struct hash_table table = pass->table;
    struct texts texts = pass->keys.texts;
    texts.offset_size = offset_size;
    unsigned count = 0;
    for (; wanted; wanted &= wanted - 1, count++) {
        const uint32_t index = out->indices[count] = base + LOWEST_BIT(wanted);
        const struct text_view text = out->texts[count] = text_cell_at(&texts, index);
        out->hashes[count] = hash_text(&table, &text, one_thread);
        if (prefetches) prefetch_slot(&table, out->hashes[count]);
    }
    out->count = count;
}

/* Counts those of a whole batch that are short and in their home slots, and gives their bits. It
 * has no branch on which are known, since with a long tail none could be predicted. */
HOST_DEVICE uint64_t count_at_home_with(const struct hash_pass *pass, struct known_texts *known,
                                        uint32_t base, uint8_t offset_size) {
    const struct hash_table table = pass->table;
    struct texts texts = pass->keys.texts;
    texts.offset_size = offset_size;
    if (texts.size < HEAD_BYTES) return 0;
    uint64_t found = 0;
    for (uint64_t index = base; index < base + (uint64_t)BATCH; index++) {
        const uint64_t from = text_offset(&texts, index), start = from - texts.first;
        struct text_view text = {.length = text_offset(&texts, index + 1) - from};
        found >>= 1;
        if (text.length > HEAD_BYTES || start > texts.size - HEAD_BYTES ||
            text_is_missing(&texts, index, one_thread))
            continue;
        load_head(&text, texts.bytes + start, text.length);
        struct known_text *other = &known->texts[known->slots[short_text_home(&table, &text)]];
        const bool is_same = starts_alike(other, &text);
        other->count += is_same;
        found |= (uint64_t)is_same << (BATCH - 1);
    }
    return found;
}

/* Inlined, it would run out of registers. */
__attribute__((noinline)) static uint64_t count_at_home(const struct hash_pass *pass,
                                                        struct known_texts *known, uint32_t base) {
    return pass->keys.texts.offset_size == 4 ? count_at_home_with(pass, known, base, 4)
                                             : count_at_home_with(pass, known, base, 8);
}

/* Leaves in the batch those that are not known, and gives their bits. */
HOST_DEVICE uint64_t count_known_texts(const struct hash_pass *pass, struct known_texts *known,
                                       struct text_batch *batch) {
    uint64_t unknown = 0;
    unsigned count = 0;
    for (unsigned i = 0; i < batch->count; i++) {
        const uint32_t index = batch->indices[i];
        const uint16_t at = *known_slot(pass, known, &batch->texts[i], batch->hashes[i]);
        if (at) {
            known->texts[at].count += join_holder(pass, index, known->texts[at].holder);
            continue;
        }
        unknown |= UINT64_C(1) << index % BATCH;
        prefetch_slot(&pass->table, batch->hashes[i]);
        batch->indices[count] = index;
        batch->hashes[count] = batch->hashes[i];
        batch->texts[count++] = batch->texts[i];
    }
    batch->count = count;
    return unknown;
}

static uint64_t insert_texts(const struct hash_pass *restrict pass, struct inserter *self,
                             uint32_t base, uint64_t wanted) {
    struct text_batch batch;
    const bool asks = is_worth_asking(self->known);
    uint64_t left = wanted;
    if (asks && pass->absorbs && base >= pass->retried && wanted == UINT64_MAX)
        left ^= count_at_home(pass, self->known, base);
    if (pass->keys.texts.offset_size == 4) read_texts(pass, base, left, 4, !asks, &batch);
    else read_texts(pass, base, left, 8, !asks, &batch);
    uint64_t joined = asks ? wanted ^ count_known_texts(pass, self->known, &batch) : 0;
    if (asks && self->known->count == MAX_KNOWN) {
        self->known->hits += COUNT_BITS(joined);
        self->known->misses += batch.count;
    }
    prefetch_holders(pass, &batch);
    for (unsigned i = 0; i < batch.count; i++) {
        const struct text_view *text = &batch.texts[i];
        const uint32_t index = batch.indices[i];
        const uint32_t holder = is_missing_cell(text)
                                    ? insert_missing(pass, index)
                                    : insert_text(pass, text, batch.hashes[i], index, one_thread);
        if (holder >= index) continue;
        joined |= UINT64_C(1) << index % BATCH;
        tally_near(pass, &self->near, holder, join_holder(pass, index, holder));
        learn_text(pass, self->known, text, batch.hashes[i], holder);
    }
    return joined;
}

/* Gives the holder. `equal` is a row that is known to be equal to it, or NO_SLOT. */
HOST_DEVICE uint32_t insert_row(const struct hash_pass *pass, uint32_t row, uint64_t hash,
                                uint32_t equal) {
    const struct hash_table *table = &pass->table;
    const uint32_t entry = entry_for(table, hash, row);
    uint32_t slot = home_slot(table, hash);
    for (unsigned step = 1; step < longest_chain(pass); step++) {
        const uint32_t held = claim_slot(&table->slots[slot], entry);
        if (!held) return row;
        struct row_pair pair = {row, index_in(table, held)};
        if (has_tag_of(table, held, hash) &&
            (pair.other == equal || keep_equal_rows(pass, &pair, 1)))
            return settle_slot(pass, slot, held, entry);
        slot = next_slot(table, slot, step);
    }
    return give_up(pass);
}

static uint64_t insert_rows(const struct hash_pass *restrict pass, struct inserter *self,
                            uint32_t base, uint64_t wanted) {
    struct text_batch batch;
    memset(batch.hashes, 0, sizeof batch.hashes);
    for (batch.count = 0; wanted; wanted &= wanted - 1)
        batch.indices[batch.count++] = base + LOWEST_BIT(wanted);
    hash_columns(pass, batch.indices, batch.count, batch.hashes);
    for (unsigned i = 0; i < batch.count; i++)
        fetch(&pass->table.slots[home_slot(&pass->table, batch.hashes[i])]);
    struct row_pair pairs[BATCH];
    const unsigned count = keep_equal_rows(pass, pairs, pair_with_holders(pass, &batch, pairs));
    uint32_t equals[BATCH];
    memset(equals, 0xff, sizeof equals);
    for (unsigned i = 0; i < count; i++) equals[pairs[i].row % BATCH] = pairs[i].other;
    uint64_t joined = 0;
    for (unsigned i = 0; i < batch.count; i++) {
        const uint32_t row = batch.indices[i];
        const uint32_t holder = insert_row(pass, row, batch.hashes[i], equals[row % BATCH]);
        if (holder >= row) continue;
        joined |= UINT64_C(1) << row % BATCH;
        tally_near(pass, &self->near, holder, join_holder(pass, row, holder));
    }
    return joined;
}

/* Once the table is full it only flags the keys, for a larger one. Chunks of long keys share a word
 * of flags. */
static void insert_batch(const struct hash_pass *pass, struct inserter *self, uint32_t start,
                         unsigned count) {
    const uint32_t base = start / BATCH * BATCH;
    const uint64_t all = UINT64_MAX >> (BATCH - count) << start % BATCH;
    const bool is_retried = start < pass->retried; /* which is where a pass ended */
    uint64_t wanted = pass->has_given_up && LOAD_RELAXED(pass->has_given_up) ? 0 : all;
    if (is_retried && pass->absorbs) wanted &= LOAD_RELAXED(&pass->flags.words[base / BATCH]);
    for (uint64_t left = is_retried ? wanted : 0; left; left &= left - 1)
        if (LOAD_RELAXED(&pass->links[base + LOWEST_BIT(left)])) wanted ^= left & -left;
    const uint64_t joined =
        wanted ? (pass->keys.columns ? insert_rows : insert_texts)(pass, self, base, wanted) : 0;
    const uint64_t changed = is_retried ? joined : all ^ joined;
    if (pass->absorbs && changed)
        __atomic_fetch_xor(&pass->flags.words[base / BATCH], changed, __ATOMIC_RELAXED);
}

struct insertion {
    const struct hash_pass *pass;
    uint64_t chunk_keys;
    _Atomic uint64_t next;
};

static void insert_chunks(void *context) {
    struct insertion *all = context;
    const struct hash_pass pass = *all->pass;
    const uint64_t last = pass.start + pass.length, chunk_keys = all->chunk_keys;
    const bool learns = !pass.keys.columns && pass.length >= MIN_KEYS_TO_KNOW;
    char *block = learns ? malloc(sizeof(struct known_texts) + LINE_BYTES) : NULL;
    struct inserter self = {.known = block ? no_known_texts(block) : NULL};
    for (uint64_t start; (start = (all->next += chunk_keys) - chunk_keys) < last;) {
        for (const uint64_t end = MIN(start + chunk_keys, last); start < end;) {
            const unsigned count = (unsigned)MIN(end - start, BATCH - start % BATCH);
            insert_batch(&pass, &self, (uint32_t)start, count);
            start += count;
        }
    }
    for (uint32_t i = 1; self.known && pass.counts_keys && i <= self.known->count; i++)
        tally_near(&pass, &self.near, self.known->texts[i].holder, self.known->texts[i].count);
    for (uint32_t at = 0; at < EARLY_FIRSTS; at++) flush_tally(&pass, &self.near, at);
    free(block);
}

void parallel_insert_texts(const struct engine *engine, const struct hash_pass *pass,
                           unsigned threads, uint64_t chunk_keys) {
    pool_run(engine->pool, threads, insert_chunks,
             &(struct insertion){pass, chunk_keys, pass->start});
}

void code_texts(const struct hash_pass *whole, uint64_t start, uint64_t end) {
    const struct hash_pass pass = *whole;
    for (struct text_batch batch; start < end; start += BATCH) {
        batch.count = (unsigned)MIN(end - start, BATCH);
        for (unsigned i = 0; i < batch.count; i++) {
            batch.indices[i] = i;
            batch.texts[i] = text_at(&pass.probes.texts, start + i, one_thread);
            batch.hashes[i] = hash_probe(&pass, &batch.texts[i], one_thread);
            prefetch_slot(&pass.table, batch.hashes[i]);
        }
        prefetch_holders(&pass, &batch);
        for (unsigned i = 0; i < batch.count; i++)
            pass.codes[start + i] =
                code_of_text(&pass, &batch.texts[i], batch.hashes[i], one_thread);
    }
}
