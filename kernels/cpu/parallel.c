/* A slice is cut into chunks, which threads take and scan each by itself. */
#include "kernels/cpu/parallel.h"

#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "kernels/cpu/partition.h"
#include "kernels/cpu/serial.h"
#include "kernels/passes/items.h"

struct scanning {
    struct division division;
    _Atomic uint64_t count, first;
    uint64_t *leads;      /* with row counts: what scan() leaves out of each chunk */
    pthread_mutex_t lock; /* for the errors */
    struct error_stats errors;
};

static void lower_to(_Atomic uint64_t *least, uint64_t value) {
    uint64_t seen = *least;
    while (value < seen && !atomic_compare_exchange_weak(least, &seen, value)) continue;
}

/* The chunk stays in the cache from the first scan to the last. */
static void answer_company(const struct isa *isa, struct slice chunk, uint64_t start) {
    struct query_batch *batch = chunk.batch;
    for (unsigned i = 0; i < batch->size; i++) {
        uint64_t *answer = &batch->answers[i], best = __atomic_load_n(answer, __ATOMIC_RELAXED);
        chunk.predicate.range = batch->ranges[i];
        chunk.sink = batch->searching >> i & 1 ? SINK_FIRST : SINK_COUNT;
        if (chunk.sink == SINK_FIRST && best > (uint32_t)~start) continue;
        const struct summary summary = scan(isa, &chunk);
        if (summary.count) __atomic_fetch_add(answer, summary.count, __ATOMIC_RELAXED);
        const uint32_t hit = summary.first == NO_HIT ? 0 : (uint32_t) ~(start + summary.first);
        while (hit && hit > best &&
               !__atomic_compare_exchange_n(answer, &best, hit, true, __ATOMIC_RELAXED,
                                            __ATOMIC_RELAXED))
            continue;
    }
}

/* A thread that finds a hit goes on in order, so that no chunk before that is left out. */
static void scan_chunks(void *context) {
    struct scanning *all = context;
    const struct isa *isa = all->division.engine->isa;
    const enum sink sink = all->division.slice->sink;
    struct outcome mine = no_outcome();
    struct claim claim = first_claim();
    for (struct slice chunk;
         claim_next(&all->division, &claim, sink == SINK_FIRST && all->first != NO_HIT, &chunk);) {
        if (sink == SINK_FIRST && claim.start > all->first) break;
        if (sink == SINK_BATCH) {
            answer_company(isa, chunk, claim.start);
            continue;
        }
        const struct summary summary = scan(isa, &chunk);
        outcome_add_summary(&mine, &summary, sink, claim.start);
        if (all->leads) all->leads[claim.chunk] = summary.last;
        if (summary.first != NO_HIT) lower_to(&all->first, mine.first);
    }
    if (!mine.count) return;
    all->count += mine.count;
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

static struct summary scan_alone(const struct engine *engine, const struct slice *slice) {
    const struct summary summary = scan(engine->isa, slice);
    if (slice->aux.row_counts.capacity) add_lead(slice, summary.last);
    return summary;
}

static struct summary scan_together(const struct engine *engine, const struct slice *slice) {
    struct scanning all = {
        .first = NO_HIT, .lock = PTHREAD_MUTEX_INITIALIZER, .errors = no_errors()};
    struct division *division = &all.division;
    divide_slice(engine, slice, division);
    if (slice->sink == SINK_COMPACT) return parallel_gather(division);
    if (slice->sink == SINK_FIRST) { /* which often ends at once */
        const struct slice probe =
            slice_part(slice, 0, division->chunk_length / (CHUNK_BYTES / PROBE_BYTES));
        const struct summary summary = scan(engine->isa, &probe);
        if (summary.first != NO_HIT) return summary;
    }
    if (slice->aux.row_counts.capacity) {
        all.leads = calloc(division->chunks, sizeof *all.leads);
        if (!all.leads) return scan_alone(engine, slice);
    }
    pool_run(engine->pool, division->threads, scan_chunks, &all);
    for (uint64_t chunk = 0; all.leads && chunk < division->chunks; chunk++) {
        if (!all.leads[chunk]) continue;
        const struct slice part = slice_part(slice, chunk * division->chunk_length, 1);
        add_lead(&part, all.leads[chunk]);
    }
    free(all.leads);
    return (struct summary){.count = all.count, .first = all.first, .errors = all.errors};
}

struct summary parallel_scan(const struct engine *engine, const struct slice *slice) {
    return is_worth_dividing(slice) || slice->sink == SINK_BATCH ? scan_together(engine, slice)
                                                                 : scan_alone(engine, slice);
}

static void copy_chunks(void *context) {
    struct division *division = context;
    struct claim claim = first_claim();
    for (struct slice chunk; claim_next(division, &claim, false, &chunk);)
        write_out(division, (char *)chunk.out + claim.start, chunk.a, chunk.length);
}

void parallel_copy(const struct engine *engine, void *to, const void *from, uint64_t bytes) {
    if (!bytes) return;
    const struct slice slice = {.predicate.width = 1, .length = bytes, .a = from, .out = to};
    struct division division;
    divide_slice(engine, &slice, &division);
    pool_run(engine->pool, division.threads, copy_chunks, &division);
}
