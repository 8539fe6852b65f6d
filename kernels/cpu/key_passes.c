#include "kernels/cpu/key_passes.h"

#include <pthread.h>
#include <stdatomic.h>

#include "kernels/cpu/pages.h"

enum {
    CHUNK_ITEMS = 16384,
    SHARE_ITEMS = 2 * CHUNK_ITEMS, /* the least that is worth one more thread */
    /* Past so many, counters of one byte stay in a nearer cache, and seldom wrap. */
    MAX_WIDE_COUNTERS = 8192,
    MERGED_BINS = 2048, /* at a time */
    BYTE_PAIRS = 1 << 16,
};

struct private_bins {
    unsigned copies, counter_size;
    bool counts_pairs;
    uint64_t counter_bytes, copy_bytes;
};

struct key_pass_state {
    const struct isa *isa;
    const struct key_pass *pass;
    struct private_bins layout; /* with no copies, one thread counts in the pass's own bins */
    _Atomic unsigned copies_taken;
    _Atomic uint64_t next;
    pthread_mutex_t merging;
};

static struct private_bins private_bins_for(const struct engine *engine,
                                            const struct key_pass *pass) {
    const uint64_t bins = pass->bins.count;
    struct private_bins layout = {.counter_size = bins > MAX_WIDE_COUNTERS ? 1 : sizeof(uint64_t),
                                  .counts_pairs =
                                      has_plain_bytes(pass) && bins <= MAX_WIDE_COUNTERS};
    layout.counter_bytes = round_up(bins * layout.counter_size, 2 * LINE_BYTES);
    layout.copy_bytes = layout.counter_bytes + (layout.counts_pairs ? BYTE_PAIRS : 0) +
                        (pass->bins.not_firsts ? round_up(bins * sizeof(uint64_t), LINE_BYTES) : 0);
    /* A thread has to repay clearing its copy and merging it. */
    const uint64_t share =
        MAX(SHARE_ITEMS, layout.counts_pairs ? 4 * BYTE_PAIRS : layout.copy_bytes / 2);
    layout.copies = (unsigned)MIN(pass->length / share, pool_size(engine->pool));
    return layout;
}

uint64_t count_workspace_bytes(const struct engine *engine, const struct key_pass *pass) {
    const struct private_bins layout = private_bins_for(engine, pass);
    return layout.copies * layout.copy_bytes;
}

static char *copy_at(const struct key_pass_state *work, unsigned copy) {
    return work->pass->workspace + copy * work->layout.copy_bytes;
}

/* Packed bytes are counted two at a time, which halves the stores. */

static void add_byte(const struct key_worker *worker, unsigned byte, uint64_t count) {
    ((uint64_t *)worker->counters)[field_key(worker->pass.word.fields, byte)] += count;
}

static void count_pairs(const struct key_worker *worker, uint8_t *pairs, uint64_t start,
                        uint64_t end) {
    const char *bytes = element_at(&worker->pass, start) + worker->pass.word.fields->offset;
    const char *const stop = bytes + (end - start);
    for (; stop - bytes >= LINE_BYTES; bytes += LINE_BYTES) {
        __builtin_prefetch(bytes + BLOCK_BYTES);
#pragma GCC unroll 32
        for (unsigned i = 0; i < LINE_BYTES; i += 2) {
            const size_t pair = load_number(bytes + i, 2);
            if (__builtin_expect(++pairs[pair], 1)) continue;
            add_byte(worker, pair & UINT8_MAX, UINT8_MAX + 1);
            add_byte(worker, pair >> 8, UINT8_MAX + 1);
        }
    }
    for (; bytes < stop; bytes++) add_byte(worker, (uint8_t)*bytes, 1);
}

static void add_up_pairs(const struct key_worker *worker, const uint8_t *pairs) {
    uint16_t by_low[UINT8_MAX + 1] = {0};
    for (unsigned high = 0; high <= UINT8_MAX; high++, pairs += UINT8_MAX + 1) {
        uint16_t sum = 0;
        for (unsigned low = 0; low <= UINT8_MAX; low++) {
            sum += pairs[low];
            by_low[low] += pairs[low];
        }
        add_byte(worker, high, sum);
    }
    for (unsigned low = 0; low <= UINT8_MAX; low++) add_byte(worker, low, by_low[low]);
}

static void merge_stats(struct key_stats *total, const struct key_stats *part) {
    total->not_low = MAX(total->not_low, part->not_low);
    total->high = MAX(total->high, part->high);
    total->has_unusual |= part->has_unusual;
    total->table_is_full |= part->table_is_full;
}

static void take_chunks(void *context) {
    struct key_pass_state *work = context;
    const struct key_pass *pass = work->pass;
    const struct private_bins *layout = &work->layout;
    const uint64_t end = pass->start + pass->length;
    struct key_worker worker = {
        .pass = *pass, .counters = pass->bins.counts, .counter_size = sizeof *pass->bins.counts};
    uint8_t *pairs = NULL;
    if (work->next >= end) return;
    if (layout->copies) {
        char *copy = memset(copy_at(work, work->copies_taken++), 0, layout->copy_bytes);
        worker.counters = copy;
        worker.counter_size = layout->counter_size;
        if (layout->counts_pairs) pairs = (uint8_t *)copy + layout->counter_bytes;
        if (pass->bins.not_firsts)
            worker.pass.bins.not_firsts = (uint64_t *)(copy + layout->counter_bytes);
    }
    for (uint64_t at; (at = atomic_fetch_add(&work->next, CHUNK_ITEMS)) < end;) {
        if (pairs) count_pairs(&worker, pairs, at, MIN(at + CHUNK_ITEMS, end));
        else work->isa->key_part(&worker, at, MIN(at + CHUNK_ITEMS, end));
        if (worker.seen.table_is_full) work->next = end;
    }
    if (pairs) add_up_pairs(&worker, pairs);
    if (pass->kind != KEYS_RANGE && !worker.seen.table_is_full) return;
    pthread_mutex_lock(&work->merging);
    merge_stats(pass->stats, &worker.seen);
    pthread_mutex_unlock(&work->merging);
}

static void merge_copies(void *context, uint64_t item, unsigned thread) {
    const struct key_pass_state *work = context;
    const struct bins *bins = &work->pass->bins;
    const uint64_t start = item * MERGED_BINS, end = MIN(start + MERGED_BINS, bins->count);
    uint64_t *restrict counts = bins->counts, *restrict not_firsts = bins->not_firsts;
    for (unsigned i = 0; i < work->copies_taken; i++) {
        const char *copy = copy_at(work, i);
        const uint64_t *own_not_firsts = (const uint64_t *)(copy + work->layout.counter_bytes);
        if (work->layout.counter_size == 1)
            for (uint64_t bin = start; bin < end; bin++) counts[bin] += (uint8_t)copy[bin];
        else
            for (uint64_t bin = start; bin < end; bin++)
                counts[bin] += ((const uint64_t *)copy)[bin];
        for (uint64_t bin = start; not_firsts && bin < end; bin++)
            not_firsts[bin] = MAX(not_firsts[bin], own_not_firsts[bin]);
    }
}

static void prepare_pages(struct pool *pool, const struct key_pass *pass) {
    if (pass->kind == KEYS_PACK) {
        touch_huge_pages(pool, pass->keys + pass->start * pass->key_size,
                         pass->length * pass->key_size);
        if (pass->order)
            touch_huge_pages(pool, pass->order + pass->start, pass->length * sizeof *pass->order);
    } else if (pass->kind == KEYS_EMIT) {
        const uint64_t count = rank_of(&pass->flags, pass->start + pass->length) - pass->first_rank;
        touch_output(pool, &pass->output, count);
        touch_output(pool, &pass->counts, count);
        touch_output(pool, &pass->indices, count);
    } else if (pass->kind == KEYS_LOOK_UP) {
        touch_output(pool, &pass->inverse, pass->length);
    }
}

void parallel_key_pass(const struct engine *engine, const struct key_pass *pass) {
    struct key_pass_state work = {.isa = engine->isa,
                                  .pass = pass,
                                  .next = pass->start,
                                  .merging = PTHREAD_MUTEX_INITIALIZER};
    unsigned threads = (unsigned)(pass->length / SHARE_ITEMS);
    if (pass->kind == KEYS_COUNT) {
        work.layout = private_bins_for(engine, pass);
        threads = work.layout.copies;
    }
    prepare_pages(engine->pool, pass);
    pool_run(engine->pool, MAX(threads, 1), take_chunks, &work);
    if (work.copies_taken && !pass->stats->table_is_full)
        pool_for(engine->pool, MIN(threads, pass->bins.count / MERGED_BINS + 1),
                 divide_up(pass->bins.count, MERGED_BINS), merge_copies, &work);
    if (pass->kind == KEYS_EMIT)
        pass->stats->emitted = rank_of(&pass->flags, pass->start + pass->length);
}
