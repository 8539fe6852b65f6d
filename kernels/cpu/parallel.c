/* A slice is cut into chunks, which threads claim and run serially. */
#include "kernels/cpu/parallel.h"

#include "kernels/cpu/pages.h"
#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "kernels/cpu/compact.h"
#include "kernels/cpu/serial.h"
#include "kernels/cpu/text_passes.h"
#include "kernels/passes/emit.h"

struct shared_summary {
    struct partition partition;
    _Atomic uint64_t count, first;
    uint64_t *leads;      /* with row counts: what serial_slice() leaves out of each chunk */
    pthread_mutex_t lock; /* for the errors */
    struct error_stats errors;
};

static void lower_to(_Atomic uint64_t *least, uint64_t value) {
    uint64_t seen = *least;
    while (value < seen && !atomic_compare_exchange_weak(least, &seen, value)) continue;
}

/* The chunk stays in the cache from the first query to the last. */
static void answer_batch(const struct isa *isa, struct slice chunk, uint64_t start) {
    struct query_batch *batch = chunk.batch;
    for (unsigned i = 0; i < batch->size; i++) {
        uint64_t *answer = &batch->answers[i], best = __atomic_load_n(answer, __ATOMIC_RELAXED);
        chunk.predicate.range = batch->ranges[i];
        chunk.sink = batch->searching >> i & 1 ? SINK_FIRST : SINK_COUNT;
        if (chunk.sink == SINK_FIRST && best > (uint32_t)~start) continue;
        const struct summary summary = serial_slice(isa, &chunk);
        if (summary.count) __atomic_fetch_add(answer, summary.count, __ATOMIC_RELAXED);
        const uint32_t hit = summary.first == NO_HIT ? 0 : (uint32_t) ~(start + summary.first);
        while (hit && hit > best &&
               !__atomic_compare_exchange_n(answer, &best, hit, true, __ATOMIC_RELAXED,
                                            __ATOMIC_RELAXED))
            continue;
    }
}

/* A thread that finds a hit goes on in order, so that no chunk before that is left out. */
static void reduce_chunks(void *context) {
    struct shared_summary *all = context;
    const struct isa *isa = all->partition.engine->isa;
    const enum sink sink = all->partition.slice->sink;
    struct outcome mine = no_outcome();
    struct chunk_claim claim = first_claim();
    for (struct slice chunk;
         claim_next(&all->partition, &claim, sink == SINK_FIRST && all->first != NO_HIT, &chunk);) {
        if (sink == SINK_FIRST && claim.start > all->first) break;
        if (sink == SINK_BATCH) {
            answer_batch(isa, chunk, claim.start);
            continue;
        }
        const struct summary summary = serial_slice(isa, &chunk);
        outcome_add_summary(&mine, &summary, sink, claim.start);
        if (all->leads) all->leads[claim.chunk] = summary.last;
        if (summary.first != NO_HIT) lower_to(&all->first, mine.first);
    }
    if (mine.count) all->count += mine.count;
    if (sink != SINK_ERRORS) return;
    pthread_mutex_lock(&all->lock);
    errors_merge(&all->errors, &mine.errors);
    pthread_mutex_unlock(&all->lock);
}

/* Adds to the count of the row that is open where a part of a slice begins. */
static void add_lead(const struct slice *part, uint64_t lead) {
    const struct writer *counts = &part->aux.row_counts;
    const uint64_t row = part->aux.first_row - 1;
    if (lead)
        put_number(counts, row,
                   load_number(counts->data + row * counts->size, counts->size) + lead);
}

static struct summary run_alone(const struct engine *engine, const struct slice *slice) {
    const struct summary summary = serial_slice(engine->isa, slice);
    if (slice->aux.row_counts.capacity) add_lead(slice, summary.last);
    return summary;
}

static struct summary run_together(const struct engine *engine, const struct slice *slice) {
    struct shared_summary all = {
        .first = NO_HIT, .lock = PTHREAD_MUTEX_INITIALIZER, .errors = no_errors()};
    struct partition *partition = &all.partition;
    partition_slice(engine, slice, partition);
    if (slice->sink == SINK_COMPACT) return parallel_compact(partition);
    if (slice->sink == SINK_FIRST) { /* which often ends at once */
        const struct slice probe =
            slice_part(slice, 0, partition->chunk_length / (CHUNK_BYTES / PROBE_BYTES));
        const struct summary summary = serial_slice(engine->isa, &probe);
        if (summary.first != NO_HIT) return summary;
    }
    if (slice->aux.row_counts.capacity) {
        all.leads = calloc(partition->chunks, sizeof *all.leads);
        if (!all.leads) return run_alone(engine, slice);
    }
    pool_run(engine->pool, partition->threads, reduce_chunks, &all);
    for (uint64_t chunk = 0; all.leads && chunk < partition->chunks; chunk++) {
        if (!all.leads[chunk]) continue;
        const struct slice part = slice_part(slice, chunk * partition->chunk_length, 1);
        add_lead(&part, all.leads[chunk]);
    }
    free(all.leads);
    return (struct summary){.count = all.count, .first = all.first, .errors = all.errors};
}

struct summary parallel_slice(const struct engine *engine, const struct slice *slice) {
    return is_worth_partitioning(slice) || slice->sink == SINK_BATCH ? run_together(engine, slice)
                                                                     : run_alone(engine, slice);
}

static void copy_chunks(void *context) {
    struct partition *partition = context;
    struct chunk_claim claim = first_claim();
    for (struct slice chunk; claim_next(partition, &claim, false, &chunk);)
        write_out(partition, (char *)chunk.out + claim.start, chunk.a, chunk.length);
}

void parallel_copy(const struct engine *engine, void *to, const void *from, uint64_t bytes) {
    if (!bytes) return;
    const struct slice slice = {.predicate.width = 1, .length = bytes, .a = from, .out = to};
    struct partition partition;
    partition_slice(engine, &slice, &partition);
    pool_run(engine->pool, partition.threads, copy_chunks, &partition);
}

enum { PART_ELEMENTS = 32 * CHUNK_ELEMENTS, PART_ITEMS = 8192 };

struct pass_state {
    const struct isa *isa;
    const struct pass *pass;
    uint64_t part_length;
    pthread_mutex_t lock;
    struct outcome total;
};

static void run_part(void *context, uint64_t part, unsigned thread) {
    struct pass_state *all = context;
    const struct pass *pass = all->pass;
    const uint64_t start = pass->start + part * all->part_length;
    struct outcome outcome = no_outcome();
    const uint64_t end = MIN(start + all->part_length, pass->start + pass->length);
    (is_text_pass(pass->kind) ? run_text_pass : all->isa->pass)(pass, start, end, &outcome);
    pthread_mutex_lock(&all->lock);
    outcome_merge(&all->total, &outcome);
    pthread_mutex_unlock(&all->lock);
}

/* The parts have left each block's own count in the entry after it. */
static uint64_t add_up_ranks(const struct pass *pass) {
    uint64_t *ranks = pass->flags.ranks + pass->start, rank = *ranks;
    ranks[0] = rank;
    for (uint64_t i = 1; i <= pass->length; i++) ranks[i] = rank += ranks[i];
    return rank;
}

struct outcome parallel_pass(const struct engine *engine, const struct pass *pass) {
    struct pass_state all = {.isa = engine->isa,
                             .pass = pass,
                             .part_length = goes_by_chunks(pass->kind) ? PART_ELEMENTS : PART_ITEMS,
                             .lock = PTHREAD_MUTEX_INITIALIZER,
                             .total = no_outcome()};
    const uint64_t threads = MIN(MAX(pass->length / all.part_length, 1), UINT_MAX);
    if (pass->kind == PASS_COMPARE_TEXTS)
        touch_huge_pages(engine->pool, pass->texts.codes + pass->start,
                         pass->length * sizeof *pass->texts.codes);
    pool_for(engine->pool, (unsigned)threads, divide_up(pass->length, all.part_length), run_part,
             &all);
    if (pass->kind == PASS_RANK) all.total.count = add_up_ranks(pass);
    return all.total;
}
