#include "kernels/cpu/text_passes.h"

#include "kernels/passes/hash_texts.h"
#include "proto/util/base.h"

enum { BATCH = 64 };

static const struct key_access alone = {0, 0, 1, true};

/* The first loop has no branch, and lets most columns pass. */
static void check_texts(const struct texts *texts, uint64_t start, uint64_t end,
                        struct outcome *out) {
    const uint64_t longest = MIN(texts->longest, INT64_MAX);
    uint64_t signs = 0;
    for (uint64_t i = start; i < end; i++) {
        const uint64_t to = text_offset(texts, i + 1), length = to - text_offset(texts, i);
        signs |= to | length | (longest - length);
    }
    for (uint64_t i = start; (int64_t)signs < 0 && i < end && out->first == NO_HIT; i++) {
        const uint64_t from = text_offset(texts, i), to = text_offset(texts, i + 1);
        if (offsets_fall(from, to)) out->first = i;
        out->count += to - from > texts->longest;
    }
}

void run_text_pass(const struct pass *whole, uint64_t start, uint64_t end, struct outcome *out) {
    const struct pass pass = *whole; /* which no store can alias */
    if (pass.kind == PASS_CHECK_TEXTS) check_texts(&pass.texts.a, start, end, out);
    else
        for (uint64_t i = start; i < end; i++) compare_pair(&pass, i, alone);
}

struct text_batch {
    struct text_view texts[BATCH];
    uint64_t hashes[BATCH];
};

/* A look-up reads a slot, then the offsets of the key there, then its bytes. This prefetches each
 * for the whole batch, with no branch on what a slot holds. */
HOST_DEVICE void prepare_batch(const struct hash_pass *pass, const struct texts *from,
                               uint64_t start, unsigned count, struct text_batch *out) {
    const struct hash_table *table = &pass->table;
    const struct texts *keys = &pass->keys.texts;
    uint32_t candidates[BATCH];
    for (unsigned i = 0; i < count; i++) {
        out->texts[i] = text_at(from, start + i, alone);
        out->hashes[i] = hash_probe(pass, &out->texts[i], alone);
        __builtin_prefetch(&table->slots[home_slot(table, out->hashes[i])]);
    }
    for (unsigned i = 0; i < count; i++) {
        const uint32_t held = LOAD_RELAXED(&table->slots[home_slot(table, out->hashes[i])]);
        const uint32_t may_match = (held != 0) & has_tag_of(table, held, out->hashes[i]);
        candidates[i] = index_in(table, held) & -may_match;
        __builtin_prefetch(keys->offsets + (uint64_t)candidates[i] * keys->offset_size);
    }
    for (unsigned i = 0; i < count; i++) {
        const uint64_t at = text_offset(keys, candidates[i]) - keys->first;
        __builtin_prefetch(keys->bytes + MIN(at, keys->size));
        __builtin_prefetch(keys->bytes + MIN(at + HEAD_BYTES - 1, keys->size));
    }
}

void insert_texts(const struct hash_pass *whole, uint64_t start, uint64_t end) {
    const struct hash_pass pass = *whole;
    for (; start < end && !(pass.has_given_up && LOAD_RELAXED(pass.has_given_up)); start += BATCH) {
        const unsigned count = (unsigned)MIN(end - start, BATCH);
        struct text_batch batch;
        prepare_batch(&pass, &pass.keys.texts, start, count, &batch);
        for (unsigned i = 0; i < count; i++)
            insert_text(&pass, &batch.texts[i], batch.hashes[i], (uint32_t)(start + i), alone);
    }
}

void code_texts(const struct hash_pass *whole, uint64_t start, uint64_t end) {
    const struct hash_pass pass = *whole;
    for (; start < end; start += BATCH) {
        const unsigned count = (unsigned)MIN(end - start, BATCH);
        struct text_batch batch;
        prepare_batch(&pass, &pass.probes.texts, start, count, &batch);
        for (unsigned i = 0; i < count; i++)
            pass.codes[start + i] = code_of_text(&pass, &batch.texts[i], batch.hashes[i], alone);
    }
}
