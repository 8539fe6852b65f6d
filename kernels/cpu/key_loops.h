/* One thread's part of a pass over keys, compiled for each instruction set. It goes by batches, in
 * loops so simple that the compiler makes vectors of them. */
#pragma once

#include "kernels/cpu/isa.h"
#include "proto/util/base.h"

enum { KEY_BATCH = 256 };

HOST_DEVICE void widen(struct key_field field, const char *from, int64_t stride, unsigned width,
                       unsigned count, uint64_t *restrict keys) {
    field.kind = FIELD_INTEGER;
    if (stride == width)
        for (size_t i = 0; i < count; i++)
            keys[i] = field_key(&field, load_number(from + i * width, width));
    else
        for (size_t i = 0; i < count; i++, from += stride)
            keys[i] = field_key(&field, load_number(from, width));
}

/* field_key() of an integer field; of any other, the bits, for make_keys(). */
static void load_field(const struct key_pass *pass, struct key_field field, uint64_t start,
                       unsigned count, uint64_t numbers[KEY_BATCH]) {
    const char *from = element_at(pass, start) + field.offset;
    const int64_t stride = pass->input.stride;
    /* The CPU would not fetch ahead by itself between one batch and the next. */
    for (int64_t at = 0; stride <= MAX_WIDTH && at < KEY_BATCH * stride; at += LINE_BYTES)
        __builtin_prefetch(from + at + BLOCK_BYTES);
    if (field.kind != FIELD_INTEGER)
        field = (struct key_field){.span = UINT64_MAX, .width = field.width};
    switch (field.width) {
    case 1: widen(field, from, stride, 1, count, numbers); break;
    case 2: widen(field, from, stride, 2, count, numbers); break;
    case 4: widen(field, from, stride, 4, count, numbers); break;
    default: widen(field, from, stride, 8, count, numbers);
    }
}

static void make_keys(const struct key_field field, unsigned count, uint64_t numbers[KEY_BATCH]) {
    if (field.kind == FIELD_INTEGER) return;
    for (size_t i = 0; i < count; i++) numbers[i] = field_key(&field, numbers[i]);
}

/* The field still has the whole range of its type, so its keys are its ordinals. */
static void range_batch(struct key_worker *worker, uint64_t start, unsigned count) {
    const struct key_field field = worker->pass.word.fields[0];
    uint64_t numbers[KEY_BATCH], low = ~worker->seen.not_low, high = worker->seen.high, unusual = 0;
    load_field(&worker->pass, field, start, count, numbers);
    for (size_t i = 0; field.kind != FIELD_INTEGER && i < count; i++)
        unusual |= is_unusual(&field, numbers[i]);
    make_keys(field, count, numbers);
    for (size_t i = 0; i < count; i++) {
        low = MIN(low, numbers[i]);
        high = MAX(high, numbers[i]);
    }
    worker->seen.not_low = ~low;
    worker->seen.high = high;
    worker->seen.has_unusual |= unusual;
}

/* element_key() of neighbouring elements, a field at a time. */
static void load_keys(struct key_worker *worker, uint64_t start, unsigned count,
                      uint64_t keys[KEY_BATCH]) {
    const struct key_pass *pass = &worker->pass;
    const struct key_word *word = &pass->word;
    struct row_cursor *row = &worker->cursor.row;
    if (!word->field_count) memset(keys, 0, count * sizeof *keys);
    for (const struct key_field *field = word->fields; field < word->fields + word->field_count;
         field++) {
        uint64_t more[KEY_BATCH], *const own = field == word->fields ? keys : more;
        load_field(pass, *field, start, count, own);
        make_keys(*field, count, own);
        for (size_t i = 0; own == more && i < count; i++) keys[i] |= more[i] << field->shift;
    }
    for (size_t i = 0; word->has_row && i < count;) {
        const uint64_t bits = row_key(pass, row, start + i);
        for (const size_t end = MIN(row->end - start, count); i < end; i++) keys[i] |= bits;
    }
}

/* Turns keys into the slots of a table, unless that is full. */
static bool find_slots(const struct bins *bins, unsigned count, uint64_t keys[KEY_BATCH]) {
    enum { ROUNDS = 3 };
    const uint64_t *table = bins->table;
    const uint32_t last = bins->count - 1, bits = bins->table_bits;
    uint32_t slots[KEY_BATCH];
    uint16_t missed[KEY_BATCH];
    size_t left = 0;
    /* A key of 0 has the last slot, and a hash of 0. */
    for (size_t i = 0; i < count; i++) slots[i] = hash_of(keys[i], bits) | (keys[i] ? 0 : last);
        /* With no branch on which keys are in their first slots, since that is unpredictable. */
#pragma GCC unroll 4
    for (size_t i = 0; i < count; i++) {
        missed[left] = (uint16_t)i;
        left += __atomic_load_n(&table[slots[i]], __ATOMIC_RELAXED) != keys[i];
    }
    for (unsigned round = 0; round < ROUNDS; round++) {
        const size_t tried = left;
        left = 0;
        for (size_t j = 0; j < tried; j++) {
            const size_t i = missed[left] = missed[j];
            slots[i] = (slots[i] + 1) & (last - 1);
            left += __atomic_load_n(&table[slots[i]], __ATOMIC_RELAXED) != keys[i];
        }
    }
    for (size_t j = 0; j < left; j++)
        if ((slots[missed[j]] = bin_of(bins, keys[missed[j]])) == NO_BIN) return false;
    for (unsigned i = 0; i < count; i++) keys[i] = slots[i];
    return true;
}

/* Judges a whole batch by a few pairs of neighbours. */
static bool has_long_runs(const uint64_t keys[KEY_BATCH]) {
    enum { PAIRS = 8, APART = KEY_BATCH / PAIRS - 1 };
    unsigned changes = 0;
    for (size_t i = 0; i < PAIRS; i++) changes += keys[i * APART] != keys[i * APART + 1];
    return changes <= 1;
}

/* Leaves one key of each run of a whole batch, and gives their count. */
static unsigned collapse_runs(uint64_t keys[KEY_BATCH], uint16_t edges[KEY_BATCH + 1]) {
    uint8_t is_head[KEY_BATCH];
    is_head[0] = true;
    for (size_t i = 1; i < KEY_BATCH; i++) is_head[i] = keys[i] != keys[i - 1];
    unsigned runs = 0;
    for (unsigned at = 0; at < KEY_BATCH; at += 8)
        for (uint64_t heads = AT(const uint64_t, is_head + at); heads; heads &= heads - 1) {
            edges[runs] = (uint16_t)(at + LOWEST_BIT(heads) / 8);
            keys[runs] = keys[edges[runs]];
            runs++;
        }
    edges[runs] = KEY_BATCH;
    return runs;
}

/* A worker's counters, and the totals behind them. */
struct counters {
    void *own;
    unsigned size;
    uint64_t *totals;
};

HOST_DEVICE void count_key(struct counters counters, uint64_t key) {
    if (counters.size != 1) ((uint64_t *)counters.own)[key]++;
    else if (__builtin_expect(!++((uint8_t *)counters.own)[key], 0))
        __atomic_fetch_add(&counters.totals[key], UINT8_MAX + 1, __ATOMIC_RELAXED);
}

/* Gives whether the counter was 0, as it is for a key's first element. */
HOST_DEVICE bool count_run(struct counters counters, uint64_t key, unsigned length) {
    if (counters.size != 1) return (((uint64_t *)counters.own)[key] += length) == length;
    const unsigned sum = ((uint8_t *)counters.own)[key] + length;
    ((uint8_t *)counters.own)[key] = (uint8_t)sum;
    if (__builtin_expect(sum > UINT8_MAX, 0))
        __atomic_fetch_add(&counters.totals[key], sum & ~UINT8_MAX, __ATOMIC_RELAXED);
    return sum == length;
}

/* Without edges, each key is a run of one. */
HOST_DEVICE void count_runs(struct counters counters, const uint64_t *keys, const uint16_t *edges,
                            unsigned count, uint64_t *not_firsts, uint64_t start) {
#pragma GCC unroll 8
    for (size_t i = 0; i < count; i++) {
        const bool may_be_first = count_run(counters, keys[i], edges ? edges[i + 1] - edges[i] : 1);
        if (not_firsts && __builtin_expect(may_be_first, 0) && !not_firsts[keys[i]])
            not_firsts[keys[i]] = ~(start + (edges ? edges[i] : i));
    }
}

/* A whole batch of packed integers, counted as it is read, so that the two overlap. This is
 * field_key() in one subtraction and a branch that is never taken, which is a third faster. */
HOST_DEVICE void count_packed(struct counters counters, struct key_field field, unsigned width,
                              const char *from) {
    const uint64_t lowest = field.low ^ field.sign, mask = UINT64_MAX >> (64 - 8 * width);
    for (const char *end = from + (size_t)KEY_BATCH * width; from < end; from += LINE_BYTES) {
        __builtin_prefetch(from + BLOCK_BYTES);
#pragma GCC unroll 32
        for (unsigned at = 0; at < LINE_BYTES; at += width) {
            uint64_t key = (load_number(from + at, width) - lowest) & mask;
            if (__builtin_expect(key > field.span, 0)) {
                __asm__ volatile(""); /* keeps the branch */
                key = field.span;
            }
            count_key(counters, key);
        }
    }
}

/* Gives false if the batch is not of that usual kind, in one row. */
HOST_DEVICE bool count_directly(struct key_worker *worker, struct counters counters,
                                uint64_t start) {
    const struct key_pass *pass = &worker->pass;
    const struct key_field field = pass->word.fields[0];
    if (pass->bins.table || pass->bins.not_firsts || pass->word.field_count != 1 ||
        field.kind != FIELD_INTEGER || pass->input.stride != field.width || field.width == 1)
        return false;
    /* With bins past the type's largest value, a negative one would wrap into them. */
    if (field.width == 2 && field.low + field.span > UINT16_MAX) return false;
    const uint64_t first_bin = row_key(pass, &worker->cursor.row, start);
    if (pass->word.has_row && start + KEY_BATCH > worker->cursor.row.end) return false;
    counters.own = (char *)counters.own + first_bin * counters.size;
    counters.totals += first_bin;
    const char *from = element_at(pass, start) + field.offset;
    if (field.width == 2) count_packed(counters, field, 2, from);
    else if (field.width == 4) count_packed(counters, field, 4, from);
    else count_packed(counters, field, 8, from);
    return true;
}

HOST_DEVICE void count_with(struct key_worker *worker, unsigned counter_size, uint64_t start,
                            unsigned count) {
    const struct bins bins = worker->pass.bins;
    const struct counters counters = {worker->counters, counter_size, bins.counts};
    uint64_t keys[KEY_BATCH];
    if (count == KEY_BATCH && count_directly(worker, counters, start)) return;
    load_keys(worker, start, count, keys);
    uint16_t edges[KEY_BATCH + 1];
    const bool has_runs = count == KEY_BATCH && has_long_runs(keys);
    if (has_runs) count = collapse_runs(keys, edges);
    if (bins.table && !find_slots(&bins, count, keys)) worker->seen.table_is_full = true;
    else if (has_runs) count_runs(counters, keys, edges, count, bins.not_firsts, start);
    else if (bins.not_firsts) count_runs(counters, keys, NULL, count, bins.not_firsts, start);
    else
#pragma GCC unroll 8
        for (size_t i = 0; i < count; i++) count_key(counters, keys[i]);
}

static void count_batch(struct key_worker *worker, uint64_t start, unsigned count) {
    if (worker->counter_size == 1) count_with(worker, 1, start, count);
    else count_with(worker, sizeof(uint64_t), start, count);
}

static void pack_batch(struct key_worker *worker, uint64_t start, unsigned count) {
    const struct key_pass *pass = &worker->pass;
    uint64_t keys[KEY_BATCH];
    if (!pass->sampled) load_keys(worker, start, count, keys);
    else
        for (unsigned i = 0; i < count; i++)
            keys[i] = element_key(pass, &worker->cursor.row, element_to_pack(pass, start + i));
    const struct key_pass known = *pass; /* a local, which no store can alias */
    for (uint64_t i = 0; i < count; i++) pack_item(&known, start + i, keys[i]);
}

HOST_DEVICE void flag_items(const struct key_pass *pass, uint64_t start, unsigned count) {
    for (uint64_t first = start; first < start + count; first += 64) {
        const uint64_t length = MIN(start + count - first, 64);
        uint64_t word = 0;
        for (uint64_t bit = 0; bit < length; bit++)
            word |= (uint64_t)item_is_head(pass, first + bit) << bit;
        pass->flags.words[first / 64] |= word;
    }
}

static void flag_batch(struct key_worker *worker, uint64_t start, unsigned count) {
    const struct key_pass *pass = &worker->pass;
    const struct key_pass histogram = {
        .bins.counts = pass->bins.counts, .too_few = pass->too_few, .flags = pass->flags};
    if (pass->bins.counts && !pass->order) flag_items(&histogram, start, count);
    else flag_items(pass, start, count);
}

HOST_DEVICE void emit_items(const struct key_pass *pass, struct row_cursor *row, uint64_t start,
                            unsigned count) {
    uint64_t rank = rank_of(&pass->flags, start);
    for (uint64_t first = start; first < start + count; first += 64)
        for (uint64_t word = pass->flags.words[first / 64]; word;) {
            const uint64_t item = first + LOWEST_BIT(word);
            word &= word - 1;
            const uint64_t next =
                word ? first + LOWEST_BIT(word) : next_flag(&pass->flags, item + 1);
            emit_item(pass, row, item, rank++, next - item);
        }
}

static void emit_batch(struct key_worker *worker, uint64_t start, unsigned count) {
    struct key_pass pass = worker->pass;
    const bool is_histogram = pass.bins.counts && !pass.keys && !pass.order;
    /* The usual kind gets a loop that is compiled with all this known. */
    // NOLINTNEXTLINE(bugprone-branch-clone)
    if (is_histogram && !pass.gathers && !pass.indices.capacity &&
        pass.word.fields[0].kind == FIELD_INTEGER)
        emit_items(&pass, &worker->cursor.row, start, count);
    else emit_items(&pass, &worker->cursor.row, start, count);
}

static void position_batch(struct key_worker *worker, uint64_t start, unsigned count) {
    const struct key_pass *pass = &worker->pass;
    uint64_t flags = rank_of(&pass->flags, start);
    for (uint64_t item = start; item < start + count; item++) {
        flags += is_flagged(pass, item);
        store_position(pass, &worker->cursor, item, flags);
    }
}

static void look_up_batch(struct key_worker *worker, uint64_t start, unsigned count) {
    const struct key_pass *pass = &worker->pass;
    const struct writer to = pass->inverse;
    const uint32_t *positions = pass->positions;
    const uint64_t at = start - pass->start;
    uint64_t sources[KEY_BATCH];
    if (pass->bins.counts) load_keys(worker, start, count, sources);
    else
        for (size_t i = 0; i < count; i++) sources[i] = start + i;
    if (pass->bins.table && !find_slots(&pass->bins, count, sources))
        memset(sources, 0, sizeof sources); /* the input has changed */
    const size_t fitting = fitting_count(&to, at, count);
    char *const out = to.data + at * to.size;
    for (size_t ahead = 0; ahead < fitting * to.size; ahead += LINE_BYTES)
        __builtin_prefetch(out + ahead + BLOCK_BYTES, true);
    if (to.size == sizeof(uint64_t))
#pragma GCC unroll 8
        for (size_t i = 0; i < fitting; i++)
            AT(uint64_t, out + i * sizeof(uint64_t)) = widen_position(positions[sources[i]]);
    else
        for (size_t i = 0; i < fitting; i++)
            put_number(&to, at + i, widen_position(positions[sources[i]]));
}

static void deliver_batch(struct key_worker *worker, uint64_t start, unsigned count) {
    for (unsigned i = 0; i < count; i++) deliver_count(&worker->pass, (uint32_t)start + i);
}

static void run_key_part(struct key_worker *worker, uint64_t start, uint64_t end) {
    static void (*const batch_functions[])(struct key_worker * worker, uint64_t start,
                                           unsigned count) = {
        [KEYS_RANGE] = range_batch,     [KEYS_COUNT] = count_batch,
        [KEYS_PACK] = pack_batch,       [KEYS_FLAG] = flag_batch,
        [KEYS_EMIT] = emit_batch,       [KEYS_POSITION] = position_batch,
        [KEYS_LOOK_UP] = look_up_batch, [KEYS_DELIVER] = deliver_batch};
    for (; start < end && !worker->seen.table_is_full; start += KEY_BATCH)
        batch_functions[worker->pass.kind](worker, start, (unsigned)MIN(end - start, KEY_BATCH));
}
