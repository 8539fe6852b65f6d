/* A sweep cuts a slice into chunks, which threads take by ticket and scan each by itself. */
#include "kernels/cpu/parallel.h"

#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/cpu/chain.h"
#include "kernels/cpu/scan.h"
#include "kernels/expr/program.h"

struct sweep {
    const struct engine *engine;
    const struct slice *slice;
    struct chain *chain; /* for a gather */
    _Atomic uint64_t tickets, count, first;
};

struct chunk {
    uint64_t number, start;
    struct slice slice;
};

/* A program's instruction costs about what reading a byte does. Chunks must be whole words. */
static uint64_t element_bytes(const struct slice *slice) {
    if (!slice->test.program) return slice->test.width;
    const uint64_t cost = program_facts(slice->test.program).cpu_cost;
    uint64_t bytes = MAX_WIDTH;
    while (bytes < MIN(cost, CHUNK_BYTES / BLOCK_BYTES)) bytes *= 2;
    return bytes;
}

static uint64_t slice_bytes(const struct slice *slice) {
    return slice->length * element_bytes(slice);
}

static unsigned threads_worth(const struct slice *slice) {
    const uint64_t arrays = slice->test.source == SOURCE_PAIR ? 2 : 1;
    return (unsigned)MIN(MAX(arrays * slice_bytes(slice) / SHARE_BYTES, 1), UINT_MAX);
}

/* Tickets rise, so every chunk before a hit has been taken by the time that it is found. */
static bool take_chunk(struct sweep *sweep, struct chunk *out) {
    const uint64_t length = CHUNK_BYTES / element_bytes(sweep->slice);
    out->number = sweep->tickets++;
    out->start = out->number * length;
    if (out->start >= sweep->slice->length || out->start > sweep->first) return false;
    out->slice = slice_part(sweep->slice, out->start, length);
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

static bool scan_chunk(struct sweep *sweep) {
    struct chunk chunk;
    if (!take_chunk(sweep, &chunk)) return false;
    if (chunk.slice.sink == SINK_COUNTS) {
        count_for_company(sweep->engine->isa, chunk.slice);
        return true;
    }
    const struct summary summary = scan(sweep->engine->isa, &chunk.slice);
    sweep->count += summary.count;
    if (summary.first != NO_HIT) lower_to(&sweep->first, chunk.start + summary.first);
    return summary.first == NO_HIT;
}

static void scan_chunks(void *sweep) {
    while (scan_chunk(sweep)) continue;
}

static bool writes_uncached(const struct sweep *sweep) {
    return slice_bytes(sweep->slice) >= sweep->engine->uncached_bytes;
}

static void write_out(const struct sweep *sweep, char *to, const char *from, size_t bytes) {
    if (writes_uncached(sweep)) sweep->engine->isa->stream(to, from, bytes);
    else memcpy(to, from, bytes);
}

/* Safe in place: by the time it has an offset, this chunk and all before it have been read. Its
 * last element, which the next chunk reads, could be reached only with nothing dropped so far. */
static void deliver(const struct sweep *sweep, const struct slice *chunk, uint64_t count,
                    uint64_t offset) {
    const struct slice *slice = sweep->slice;
    if (offset >= slice->capacity) return;
    char *to = (char *)slice->out + offset * slice->test.width;
    if (to == chunk->a && count == chunk->length) return;
    write_out(sweep, to, chunk->out, MIN(count, slice->capacity - offset) * slice->test.width);
}

static void gather_chunks(void *context) {
    struct sweep *sweep = context;
    char *scratch = malloc(CHUNK_BYTES);
    if (!scratch) return;
    struct chain_cursor cursor = {0};
    for (struct chunk chunk; take_chunk(sweep, &chunk);) {
        chunk.slice.out = scratch;
        chunk.slice.capacity = chunk.slice.length;
        const uint64_t count = scan(sweep->engine->isa, &chunk.slice).count;
        deliver(sweep, &chunk.slice, count,
                chain_offset(sweep->chain, &cursor, chunk.number, (uint32_t)count));
        sweep->count += count;
    }
    free(scratch);
}

static void run_gather(struct sweep *sweep, unsigned threads) {
    sweep->chain = chain_new(divide_up(slice_bytes(sweep->slice), CHUNK_BYTES));
    if (sweep->chain) pool_run(sweep->engine->pool, threads, gather_chunks, sweep);
    chain_free(sweep->chain);
    /* No thread could get the memory to begin, but a plain scan needs none. */
    if (!sweep->tickets) sweep->count = scan(sweep->engine->isa, sweep->slice).count;
}

struct summary parallel_scan(const struct engine *engine, const struct slice *slice) {
    const unsigned threads = threads_worth(slice);
    if (threads == 1 && slice->sink != SINK_COUNTS) return scan(engine->isa, slice);
    struct sweep sweep = {.engine = engine, .slice = slice, .first = NO_HIT};
    if (slice->sink == SINK_GATHER) run_gather(&sweep, threads);
    /* Searches often end at once, so the first chunk wakes nobody. */
    else if (slice->sink != SINK_FIRST || scan_chunk(&sweep))
        pool_run(engine->pool, threads, scan_chunks, &sweep);
    return (struct summary){.count = sweep.count, .first = sweep.first};
}

static void copy_chunks(void *context) {
    struct sweep *sweep = context;
    for (struct chunk chunk; take_chunk(sweep, &chunk);)
        write_out(sweep, (char *)sweep->slice->out + chunk.start, chunk.slice.a,
                  chunk.slice.length);
}

void parallel_copy(const struct engine *engine, void *to, const void *from, uint64_t bytes) {
    const struct slice slice = {.test.width = 1, .length = bytes, .a = from, .out = to};
    struct sweep sweep = {.engine = engine, .slice = &slice, .first = NO_HIT};
    pool_run(engine->pool, threads_worth(&slice), copy_chunks, &sweep);
}
