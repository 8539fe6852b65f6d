/* Passes over keys. Threads take chunks by ticket, and work out a batch of keys at a time. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "kernels/cpu/distinct.h"
#include "kernels/distinct/items.h"

enum {
    BATCH = 256,
    CHUNK_ITEMS = 64 * BATCH,
    SHARE_ITEMS = 4 * CHUNK_ITEMS, /* the least that is worth waking one more thread for */
    ELEMENTS_PER_OWN_BIN = 2,      /* the same, for a thread that must clear and merge bins */
};

struct work {
    const struct key_pass *pass;
    bool shares_bins;
    _Atomic uint64_t next;
    pthread_mutex_t merging;
};

/* What one thread keeps. With its own copy of the pass, no store can be feared to change that. */
struct worker {
    struct key_pass pass;
    struct findings seen;
    struct place_cursor cursor;
};

/* Makes a call with `field` as a copy whose width, and whether it is an integer, are known. */
#define WITH_WIDTH(known, call)                                                                    \
    case known:                                                                                    \
        field.width = known;                                                                       \
        if (field.kind == FIELD_INTEGER) (call);                                                   \
        else if (field.kind == FIELD_FLOAT) (call);                                                \
        else (call);                                                                               \
        break;
#define WITH_FIELD(original, call)                                                                 \
    do {                                                                                           \
        struct field field = original;                                                             \
        switch (field.width) {                                                                     \
            WITH_WIDTH(1, call)                                                                    \
            WITH_WIDTH(2, call)                                                                    \
            WITH_WIDTH(4, call)                                                                    \
            WITH_WIDTH(8, call)                                                                    \
        }                                                                                          \
    } while (0)

EVERYWHERE void survey_field(const struct field *field, const char *from, int64_t stride,
                             unsigned count, struct findings *out) {
    struct findings seen = *out;
    for (unsigned i = 0; i < count; i++)
        survey_value(field, load_number(from + i * stride + field->offset, field->width), &seen);
    *out = seen;
}

static void survey(struct worker *worker, uint64_t start, unsigned count) {
    const struct key_pass *pass = &worker->pass;
    // NOLINTNEXTLINE(bugprone-branch-clone): each is compiled for its kind
    WITH_FIELD(pass->word.fields[0], survey_field(&field, element_at(pass, start),
                                                  pass->input.stride, count, &worker->seen));
}

EVERYWHERE void add_field(const struct field *field, const char *from, int64_t stride,
                          unsigned count, uint64_t *restrict keys) {
    from += field->offset;
    if (field->shift)
        for (unsigned i = 0; i < count; i++)
            keys[i] |= field_key(field, load_number(from + i * stride, field->width))
                       << field->shift;
    else
        for (unsigned i = 0; i < count; i++)
            keys[i] |= field_key(field, load_number(from + i * stride, field->width));
}

/* element_key() of neighbouring elements, a field at a time. */
static void load_keys(struct worker *worker, uint64_t start, unsigned count, uint64_t keys[BATCH]) {
    const struct key_pass *pass = &worker->pass;
    memset(keys, 0, count * sizeof *keys);
    if (pass->word.has_row)
        for (unsigned i = 0; i < count; i++)
            keys[i] = row_key(pass, &worker->cursor.row, start + i);
    for (unsigned i = 0; i < pass->word.field_count; i++)
        // NOLINTNEXTLINE(bugprone-branch-clone): each is compiled for its kind
        WITH_FIELD(pass->word.fields[i],
                   add_field(&field, element_at(pass, start), pass->input.stride, count, keys));
}

static void tally(struct worker *worker, uint64_t start, unsigned count) {
    const struct bins bins = worker->pass.bins;
    uint64_t keys[BATCH];
    load_keys(worker, start, count, keys);
    for (unsigned i = 0; bins.table && i < count; i++) {
        keys[i] = bin_of(&bins, keys[i]);
        if (keys[i] != NO_BIN) continue;
        worker->seen.table_is_full = true;
        return;
    }
    for (unsigned i = 0; bins.not_firsts && i < count; i++)
        if (!bins.not_firsts[keys[i]]) bins.not_firsts[keys[i]] = ~(start + i);
    for (unsigned i = 0; i < count; i++) bins.counts[keys[i]]++;
}

static void pack(struct worker *worker, uint64_t start, unsigned count) {
    const struct key_pass *pass = &worker->pass;
    uint64_t keys[BATCH];
    if (pass->starts_order) load_keys(worker, start, count, keys);
    else
        for (unsigned i = 0; i < count; i++)
            keys[i] = element_key(pass, &worker->cursor.row, element_to_pack(pass, start + i));
    for (unsigned i = 0; i < count; i++) pack_item(pass, start + i, keys[i]);
}

static void mark(struct worker *worker, uint64_t start, unsigned count) {
    for (unsigned done = 0; done < count; done += 64) {
        uint64_t word = 0;
        for (unsigned bit = 0; bit < MIN(count - done, 64); bit++)
            word |= (uint64_t)item_is_head(&worker->pass, start + done + bit) << bit;
        worker->pass.marks.words[(start + done) / 64] |= word;
    }
}

static void emit(struct worker *worker, uint64_t start, unsigned count) {
    const struct key_pass *pass = &worker->pass;
    uint64_t rank = rank_of(&pass->marks, start);
    for (uint64_t first = start; first < start + count; first += 64)
        for (uint64_t word = pass->marks.words[first / 64]; word; word &= word - 1) {
            const uint64_t item = first + LOWEST_BIT(word);
            emit_item(pass, &worker->cursor.row, item, rank++,
                      next_mark(&pass->marks, item + 1) - item);
        }
}

static void place(struct worker *worker, uint64_t start, unsigned count) {
    const struct key_pass *pass = &worker->pass;
    uint64_t marks = rank_of(&pass->marks, start);
    for (uint64_t item = start; item < start + count; item++) {
        marks += is_marked(pass, item);
        place_item(pass, &worker->cursor, item, marks);
    }
}

static void look_up_places(struct worker *worker, uint64_t start, unsigned count) {
    uint64_t keys[BATCH] = {0};
    if (worker->pass.bins.counts) load_keys(worker, start, count, keys);
    for (unsigned i = 0; i < count; i++) look_up(&worker->pass, start + i, keys[i]);
}

static void (*const batch_functions[])(struct worker *worker, uint64_t start,
                                       unsigned count) = {[KEYS_SURVEY] = survey,
                                                          [KEYS_TALLY] = tally,
                                                          [KEYS_PACK] = pack,
                                                          [KEYS_MARK] = mark,
                                                          [KEYS_EMIT] = emit,
                                                          [KEYS_PLACE] = place,
                                                          [KEYS_LOOK_UP] = look_up_places};

static bool make_own_bins(struct bins *bins) {
    bins->counts = calloc(bins->count, (bins->not_firsts ? 2 : 1) * sizeof *bins->counts);
    if (bins->counts && bins->not_firsts) bins->not_firsts = bins->counts + bins->count;
    return bins->counts;
}

static void merge_bins(const struct bins *total, const struct bins *part) {
    for (uint32_t bin = 0; bin < part->count; bin++) total->counts[bin] += part->counts[bin];
    for (uint32_t bin = 0; part->not_firsts && bin < part->count; bin++)
        total->not_firsts[bin] = MAX(total->not_firsts[bin], part->not_firsts[bin]);
}

static void merge_findings(struct findings *total, const struct findings *part) {
    total->not_low = MAX(total->not_low, part->not_low);
    total->high = MAX(total->high, part->high);
    total->has_unusual |= part->has_unusual;
    total->table_is_full |= part->table_is_full;
}

static void take_chunks(void *context) {
    struct work *work = context;
    const struct key_pass *pass = work->pass;
    const uint64_t end = pass->start + pass->length;
    struct worker worker = {.pass = *pass};
    if (work->next >= end || (work->shares_bins && !make_own_bins(&worker.pass.bins))) return;
    for (uint64_t at; (at = atomic_fetch_add(&work->next, CHUNK_ITEMS)) < end;) {
        const uint64_t stop = MIN(at + CHUNK_ITEMS, end);
        for (; at < stop && !worker.seen.table_is_full; at += BATCH)
            batch_functions[pass->kind](&worker, at, (unsigned)MIN(stop - at, BATCH));
        if (worker.seen.table_is_full) work->next = end;
    }
    pthread_mutex_lock(&work->merging);
    merge_findings(pass->findings, &worker.seen);
    if (work->shares_bins) merge_bins(&pass->bins, &worker.pass.bins);
    pthread_mutex_unlock(&work->merging);
    if (work->shares_bins) free(worker.pass.bins.counts);
}

void parallel_key_pass(const struct engine *engine, const struct key_pass *pass) {
    const bool tallies = pass->kind == KEYS_TALLY;
    const uint64_t share = MAX(SHARE_ITEMS, tallies ? ELEMENTS_PER_OWN_BIN * pass->bins.count : 0);
    const unsigned threads = (unsigned)(pass->length / share);
    struct work work = {.pass = pass,
                        .shares_bins = tallies,
                        .next = pass->start,
                        .merging = PTHREAD_MUTEX_INITIALIZER};
    if (threads > 1) pool_run(engine->pool, threads, take_chunks, &work);
    /* This does all of a small pass, and of one for which no thread could get bins. */
    work.shares_bins = false;
    take_chunks(&work);
    if (pass->kind == KEYS_EMIT)
        pass->findings->emitted = rank_of(&pass->marks, pass->start + pass->length);
}
