/* A sweep cuts a slice into chunks, which threads take and scan each by itself. */
#include "kernels/cpu/parallel.h"

#include <limits.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/cpu/scan.h"
#include "kernels/expr/program.h"
#include "kernels/passes/items.h"

/* Memory comes in whole lines. */
static uint64_t reading_cost(int64_t stride, uint64_t size) {
    return MAX(size, MIN((uint64_t)llabs(stride), LINE_BYTES));
}

/* A program's instruction costs about what reading a byte does. */
static uint64_t test_cost(const struct slice *slice) {
    const bool is_pair = slice->test.source == SOURCE_PAIR;
    if (!slice->test.program) return slice->test.width << is_pair;
    const struct program_facts facts = program_facts(slice->test.program);
    return MAX(facts.cpu_cost, reading_cost(slice->a_stride, facts.a_size) +
                                   (is_pair ? reading_cost(slice->b_stride, facts.b_size) : 0));
}

struct division divide_slice(const struct engine *engine, const struct slice *slice) {
    const struct extras *more = &slice->extras;
    uint64_t each = test_cost(slice) + more->carried.size + more->counts.size + more->indices.size +
                    more->inverse.size;
    if (more->row_length) each += sizeof(uint64_t) / more->row_length;
    const uint64_t bytes = slice->length * each;
    if (bytes < 2 * SHARE_BYTES) return (struct division){slice->length, 1, 1, false};
    const uint64_t chunk_length = round_up(CHUNK_BYTES / each + !(CHUNK_BYTES / each), WORD_BITS);
    return (struct division){.chunk_length = chunk_length,
                             .chunks = divide_up(slice->length, chunk_length),
                             .threads = (unsigned)MIN(bytes / SHARE_BYTES, UINT_MAX),
                             .writes_uncached = bytes >= engine->uncached_bytes};
}

void write_out(const struct engine *engine, struct division division, char *to, const char *from,
               size_t bytes) {
    if (division.writes_uncached) engine->isa->stream(to, from, bytes);
    else memcpy(to, from, bytes);
}

struct sweep {
    const struct engine *engine;
    const struct slice *slice;
    struct division division;
    uint64_t *leads; /* with row counts: what scan() leaves out of each chunk */
    _Alignas(LINE_BYTES) _Atomic uint64_t claimed; /* a bit for each of the first chunks */
    _Atomic uint64_t tickets;                      /* for the rest */
    _Atomic uint64_t count, first;
};

/* A thread goes first for the chunks that it had in the last job, whose elements its cache may
 * still hold: one in every `team`. Then it takes the lowest that is left, as a search needs. */
static uint64_t claim_chunk(struct sweep *sweep, uint64_t *own) {
    const uint64_t chunks = sweep->division.chunks;
    if (chunks > WORD_BITS) return sweep->tickets++;
    const uint64_t team = MIN(sweep->division.threads, pool_size(sweep->engine->pool));
    for (;;) {
        uint64_t number = *own;
        *own += team;
        if (number >= chunks || number * sweep->division.chunk_length > sweep->first) {
            const uint64_t left = ~sweep->claimed & UINT64_MAX >> (WORD_BITS - chunks);
            if (!left) return chunks;
            number = (uint64_t)__builtin_ctzll(left);
        }
        if (!(atomic_fetch_or(&sweep->claimed, UINT64_C(1) << number) >> number & 1)) return number;
    }
}

/* Every chunk before a hit has been taken by the time that this fails. */
static bool take_chunk(struct sweep *sweep, uint64_t *own, uint64_t *start, struct slice *out) {
    *start = claim_chunk(sweep, own) * sweep->division.chunk_length;
    if (*start >= sweep->slice->length || *start > sweep->first) return false;
    *out = slice_part(sweep->slice, *start, sweep->division.chunk_length);
    return true;
}

static void lower_to(_Atomic uint64_t *least, uint64_t value) {
    uint64_t seen = *least;
    while (value < seen && !atomic_compare_exchange_weak(least, &seen, value)) continue;
}

/* The chunk stays in the cache from the first count to the last. */
static void count_for_company(const struct isa *isa, struct slice chunk) {
    chunk.sink = SINK_COUNT;
    for (unsigned i = 0; i < chunk.company->size; i++) {
        chunk.test.range = chunk.company->ranges[i];
        __atomic_fetch_add(&chunk.company->counts[i], scan(isa, &chunk).count, __ATOMIC_RELAXED);
    }
}

static void scan_chunks(void *context) {
    struct sweep *sweep = context;
    uint64_t own = pool_thread_number(), start, count = 0;
    for (struct slice chunk; take_chunk(sweep, &own, &start, &chunk);) {
        if (chunk.sink == SINK_COUNTS) {
            count_for_company(sweep->engine->isa, chunk);
            continue;
        }
        const struct summary summary = scan(sweep->engine->isa, &chunk);
        count += summary.count;
        if (sweep->leads) sweep->leads[start / sweep->division.chunk_length] = summary.last;
        if (summary.first != NO_HIT) lower_to(&sweep->first, start + summary.first);
    }
    if (count) sweep->count += count;
}

struct weighing {
    struct sweep sweep;
    pthread_mutex_t lock;
    struct outcome total;
};

static void weigh_chunks(void *context) {
    struct weighing *weighing = context;
    struct outcome mine = no_outcome();
    uint64_t own = pool_thread_number(), start;
    for (struct slice chunk; take_chunk(&weighing->sweep, &own, &start, &chunk);) {
        const struct summary summary = scan(weighing->sweep.engine->isa, &chunk);
        outcome_add_summary(&mine, &summary, SINK_WEIGH, start);
    }
    pthread_mutex_lock(&weighing->lock);
    outcome_merge(&weighing->total, &mine);
    pthread_mutex_unlock(&weighing->lock);
}

static struct summary parallel_weigh(const struct engine *engine, const struct slice *slice,
                                     struct division division) {
    struct weighing weighing = {
        {engine, slice, division, .first = NO_HIT}, PTHREAD_MUTEX_INITIALIZER, no_outcome()};
    pool_run(engine->pool, division.threads, weigh_chunks, &weighing);
    return (struct summary){weighing.total.count, weighing.total.first,
                            .errors = weighing.total.errors};
}

/* Adds to the count of the row that is open where a part of a slice begins. */
static void add_lead(const struct slice *part, uint64_t lead) {
    const struct writer *counts = &part->extras.row_counts;
    const uint64_t row = part->extras.first_row - 1;
    if (lead)
        put_number(counts, row,
                   load_number(counts->data + row * counts->size, counts->size) + lead);
}

static struct summary count_rows(const struct engine *engine, const struct slice *slice,
                                 struct division division) {
    uint64_t *leads = division.threads > 1 ? calloc(division.chunks, sizeof *leads) : NULL;
    if (!leads) {
        const struct summary summary = scan(engine->isa, slice);
        add_lead(slice, summary.last);
        return summary;
    }
    struct sweep sweep = {engine, slice, division, leads, .first = NO_HIT};
    pool_run(engine->pool, division.threads, scan_chunks, &sweep);
    for (uint64_t chunk = 0; chunk < division.chunks; chunk++) {
        const struct slice part = slice_part(slice, chunk * division.chunk_length, 1);
        add_lead(&part, leads[chunk]);
    }
    free(leads);
    return (struct summary){.count = sweep.count, .first = NO_HIT};
}

struct summary parallel_scan(const struct engine *engine, const struct slice *slice) {
    const struct division division = divide_slice(engine, slice);
    if (slice->extras.row_counts.room) return count_rows(engine, slice, division);
    if (division.threads == 1 && slice->sink != SINK_COUNTS) return scan(engine->isa, slice);
    if (slice->sink == SINK_GATHER) return parallel_gather(engine, slice, division);
    if (slice->sink == SINK_WEIGH) return parallel_weigh(engine, slice, division);
    if (slice->sink == SINK_FIRST) { /* which often ends at once */
        const struct slice probe =
            slice_part(slice, 0, division.chunk_length / (CHUNK_BYTES / PROBE_BYTES));
        const struct summary summary = scan(engine->isa, &probe);
        if (summary.first != NO_HIT) return summary;
    }
    struct sweep sweep = {engine, slice, division, .first = NO_HIT};
    pool_run(engine->pool, division.threads, scan_chunks, &sweep);
    return (struct summary){.count = sweep.count, .first = sweep.first};
}

static void copy_chunks(void *context) {
    struct sweep *sweep = context;
    uint64_t own = pool_thread_number(), start;
    for (struct slice chunk; take_chunk(sweep, &own, &start, &chunk);)
        write_out(sweep->engine, sweep->division, (char *)chunk.out + start, chunk.a, chunk.length);
}

void parallel_copy(const struct engine *engine, void *to, const void *from, uint64_t bytes) {
    const struct slice slice = {.test.width = 1, .length = bytes, .a = from, .out = to};
    struct sweep sweep = {engine, &slice, divide_slice(engine, &slice), .first = NO_HIT};
    pool_run(engine->pool, sweep.division.threads, copy_chunks, &sweep);
}
