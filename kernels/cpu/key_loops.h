/* One thread's part of a pass over keys, a batch at a time. It is compiled for each instruction
 * set.
 */
#pragma once

#include "kernels/cpu/distinct.h"
#include "kernels/distinct/items.h"

enum { KEY_BATCH = 256 };

/* Makes a call with `field` as a copy whose width and usual kinds are known, and with `stride`,
 * which is known too if the field is packed. */
#define WITH_KIND(call)                                                                            \
    if (field.kind == FIELD_INTEGER) (call);                                                       \
    else if (field.kind == FIELD_FLOAT) (call);                                                    \
    else (call)
#define WITH_WIDTH(known, call)                                                                    \
    case known:                                                                                    \
        field.width = known;                                                                       \
        if (stride == (known)) {                                                                   \
            WITH_KIND(call);                                                                       \
        } else {                                                                                   \
            WITH_KIND(call);                                                                       \
        }                                                                                          \
        break;
#define WITH_FIELD(pass, index, call)                                                              \
    do {                                                                                           \
        struct field field = (pass)->word.fields[index];                                           \
        const int64_t stride = (pass)->input.stride;                                               \
        switch (field.width) {                                                                     \
            WITH_WIDTH(1, call)                                                                    \
            WITH_WIDTH(2, call)                                                                    \
            WITH_WIDTH(4, call)                                                                    \
            WITH_WIDTH(8, call)                                                                    \
        }                                                                                          \
    } while (0)

/* A batch is read in a burst, between which the CPU would not fetch ahead by itself. */
static const char *batch_at(const struct key_pass *pass, uint64_t start) {
    const char *from = element_at(pass, start);
    if (pass->input.stride > 0 && pass->input.stride <= MAX_WIDTH)
        for (int64_t at = 0; at < KEY_BATCH * pass->input.stride; at += LINE_BYTES)
            __builtin_prefetch(from + at + BLOCK_BYTES);
    return from;
}

EVERYWHERE void survey_field(const struct field *field, const char *from, int64_t stride,
                             unsigned count, struct findings *out) {
    uint64_t low = ~out->not_low, high = out->high, has_unusual = out->has_unusual;
    for (int64_t i = 0; i < count; i++) {
        const uint64_t bits = load_number(from + i * stride + field->offset, field->width);
        const uint64_t ordinal = ordinal_of(field, bits);
        low = MIN(low, ordinal);
        high = MAX(high, ordinal);
        has_unusual |= is_unusual(field, bits);
    }
    *out = (struct findings){.not_low = ~low, .high = high, .has_unusual = has_unusual};
}

static void survey_batch(struct key_worker *worker, uint64_t start, unsigned count) {
    const char *from = batch_at(&worker->pass, start);
    // NOLINTNEXTLINE(bugprone-branch-clone): each is compiled for its kind
    WITH_FIELD(&worker->pass, 0, survey_field(&field, from, stride, count, &worker->seen));
}

/* `above` is the bits of the keys' row, if the field is the word's first. */
EVERYWHERE void add_field(const struct field *field, const char *from, int64_t stride,
                          unsigned count, const uint64_t *above, uint64_t *restrict keys) {
    from += field->offset;
    if (above)
        for (int64_t i = 0; i < count; i++)
            keys[i] = *above | field_key(field, load_number(from + i * stride, field->width));
    else
        for (int64_t i = 0; i < count; i++)
            keys[i] |= field_key(field, load_number(from + i * stride, field->width))
                       << field->shift;
}

/* element_key() of neighbouring elements, a field at a time. */
static void load_keys(struct key_worker *worker, uint64_t start, unsigned count,
                      uint64_t keys[KEY_BATCH]) {
    const struct key_pass *pass = &worker->pass;
    struct row_cursor *row = &worker->cursor.row;
    const char *from = batch_at(pass, start);
    const uint64_t row_bits = row_key(pass, row, start);
    const bool is_one_row = !pass->word.has_row || start + count <= row->end;
    const bool starts_with_field = is_one_row && pass->word.field_count;
    for (unsigned i = 0; !starts_with_field && i < count;) {
        const uint64_t bits = row_key(pass, row, start + i);
        for (const uint64_t end = MIN(row->end - start, count); i < end; i++) keys[i] = bits;
    }
    for (unsigned i = 0; i < pass->word.field_count; i++) {
        const uint64_t *above = starts_with_field && !i ? &row_bits : NULL;
        // NOLINTNEXTLINE(bugprone-branch-clone): each is compiled for its kind
        WITH_FIELD(pass, i, add_field(&field, from, stride, count, above, keys));
    }
}

/* Turns keys into the slots of a table, unless that is full. */
static bool find_slots(const struct bins *bins, unsigned count, uint64_t keys[KEY_BATCH]) {
    const uint64_t *table = bins->table;
    uint32_t homes[KEY_BATCH];
    uint16_t strays[KEY_BATCH];
    unsigned stray_count = 0;
    for (unsigned i = 0; i < count; i++)
        homes[i] = keys[i] ? hash_of(keys[i], bins->table_bits) : bins->count - 1;
    /* With no branch on which keys are at home, since that cannot be foreseen. */
    for (unsigned i = 0; i < count; i++) {
        strays[stray_count] = (uint16_t)i;
        stray_count += __atomic_load_n(&table[homes[i]], __ATOMIC_RELAXED) != keys[i];
    }
    for (unsigned i = 0; i < stray_count; i++)
        if ((homes[strays[i]] = bin_of(bins, keys[strays[i]])) == NO_BIN) return false;
    for (unsigned i = 0; i < count; i++) keys[i] = homes[i];
    return true;
}

static void count_keys(const struct key_worker *worker, const uint64_t *keys, unsigned count) {
    uint64_t *const totals = worker->pass.bins.counts;
    if (worker->counter_size == 1) {
        uint8_t *const counters = worker->counters;
#pragma GCC unroll 8
        for (unsigned i = 0; i < count; i++)
            if (__builtin_expect(!++counters[keys[i]], 0))
                __atomic_fetch_add(&totals[keys[i]], UINT8_MAX + 1, __ATOMIC_RELAXED);
    } else {
        uint64_t *const counters = worker->counters;
#pragma GCC unroll 8
        for (unsigned i = 0; i < count; i++) counters[keys[i]]++;
    }
}

static void tally_batch(struct key_worker *worker, uint64_t start, unsigned count) {
    uint64_t keys[KEY_BATCH], *const not_firsts = worker->pass.bins.not_firsts;
    load_keys(worker, start, count, keys);
    if (worker->pass.bins.table && !find_slots(&worker->pass.bins, count, keys)) {
        worker->seen.table_is_full = true;
        return;
    }
    for (unsigned i = 0; not_firsts && i < count; i++)
        if (!not_firsts[keys[i]]) not_firsts[keys[i]] = ~(start + i);
    count_keys(worker, keys, count);
}

static void pack_batch(struct key_worker *worker, uint64_t start, unsigned count) {
    const struct key_pass *pass = &worker->pass;
    uint64_t keys[KEY_BATCH];
    if (pass->starts_order) load_keys(worker, start, count, keys);
    else
        for (unsigned i = 0; i < count; i++)
            keys[i] = element_key(pass, &worker->cursor.row, element_to_pack(pass, start + i));
    const struct key_pass known = *pass; /* which no store can be feared to change */
    for (uint64_t i = 0; i < count; i++) pack_item(&known, start + i, keys[i]);
}

static void mark_batch(struct key_worker *worker, uint64_t start, unsigned count) {
    for (unsigned done = 0; done < count; done += 64) {
        uint64_t word = 0;
        for (uint64_t bit = 0; bit < MIN(count - done, 64); bit++)
            word |= (uint64_t)item_is_head(&worker->pass, start + done + bit) << bit;
        worker->pass.marks.words[(start + done) / 64] |= word;
    }
}

static void emit_batch(struct key_worker *worker, uint64_t start, unsigned count) {
    const struct key_pass pass = worker->pass;
    uint64_t rank = rank_of(&pass.marks, start);
    for (uint64_t first = start; first < start + count; first += 64)
        for (uint64_t word = pass.marks.words[first / 64]; word;) {
            const uint64_t item = first + LOWEST_BIT(word);
            word &= word - 1;
            const uint64_t next =
                word ? first + LOWEST_BIT(word) : next_mark(&pass.marks, item + 1);
            emit_item(&pass, &worker->cursor.row, item, rank++, next - item);
        }
}

static void place_batch(struct key_worker *worker, uint64_t start, unsigned count) {
    const struct key_pass *pass = &worker->pass;
    uint64_t marks = rank_of(&pass->marks, start);
    for (uint64_t item = start; item < start + count; item++) {
        marks += is_marked(pass, item);
        place_item(pass, &worker->cursor, item, marks);
    }
}

static void look_up_batch(struct key_worker *worker, uint64_t start, unsigned count) {
    uint64_t keys[KEY_BATCH];
    if (worker->pass.bins.counts) load_keys(worker, start, count, keys);
    const struct key_pass pass = worker->pass;
    for (uint64_t i = 0; i < count; i++) look_up(&pass, start + i, pass.bins.counts ? keys[i] : 0);
}

static void run_key_part(struct key_worker *worker, uint64_t start, uint64_t end) {
    static void (*const batch_functions[])(struct key_worker * worker, uint64_t start,
                                           unsigned count) = {
        [KEYS_SURVEY] = survey_batch,  [KEYS_TALLY] = tally_batch, [KEYS_PACK] = pack_batch,
        [KEYS_MARK] = mark_batch,      [KEYS_EMIT] = emit_batch,   [KEYS_PLACE] = place_batch,
        [KEYS_LOOK_UP] = look_up_batch};
    for (; start < end && !worker->seen.table_is_full; start += KEY_BATCH)
        batch_functions[worker->pass.kind](worker, start, (unsigned)MIN(end - start, KEY_BATCH));
}
