/* A pass cuts a slice into chunks, which threads take by ticket and scan each by itself. */
#include "kernels/cpu/parallel.h"

#include <limits.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/cpu/chain.h"
#include "kernels/cpu/scan.h"

struct pass {
    const struct engine *engine;
    const struct slice *slice;
    struct chain *chain; /* for a gather */
    _Atomic uint64_t tickets, count, first;
};

struct chunk {
    uint64_t number, start;
    struct slice slice;
};

static uint64_t slice_bytes(const struct slice *slice) { return slice->length * slice->test.width; }

static unsigned threads_worth(const struct slice *slice) {
    const uint64_t arrays = slice->test.source == SOURCE_PAIR ? 2 : 1;
    return (unsigned)MIN(MAX(arrays * slice_bytes(slice) / SHARE_BYTES, 1), UINT_MAX);
}

/* Tickets rise, so every chunk before a hit has been taken by the time that it is found. */
static bool take_chunk(struct pass *pass, struct chunk *out) {
    const uint64_t length = CHUNK_BYTES / pass->slice->test.width;
    out->number = pass->tickets++;
    out->start = out->number * length;
    if (out->start >= pass->slice->length || out->start > pass->first) return false;
    out->slice = slice_part(pass->slice, out->start, length);
    return true;
}

static void lower_to(_Atomic uint64_t *least, uint64_t value) {
    uint64_t seen = *least;
    while (value < seen && !atomic_compare_exchange_weak(least, &seen, value)) continue;
}

static bool scan_chunk(struct pass *pass) {
    struct chunk chunk;
    if (!take_chunk(pass, &chunk)) return false;
    const struct summary summary = scan(pass->engine->isa, &chunk.slice);
    pass->count += summary.count;
    if (summary.first != NO_HIT) lower_to(&pass->first, chunk.start + summary.first);
    return summary.first == NO_HIT;
}

static void scan_chunks(void *pass) {
    while (scan_chunk(pass)) continue;
}

static bool writes_uncached(const struct pass *pass) {
    return slice_bytes(pass->slice) >= pass->engine->uncached_bytes;
}

static void write_out(const struct pass *pass, char *to, const char *from, size_t bytes) {
    if (writes_uncached(pass)) pass->engine->isa->stream(to, from, bytes);
    else memcpy(to, from, bytes);
}

/* Safe in place: by the time it has an offset, this chunk and all before it have been read. Its
 * last element, which the next chunk reads, could be reached only with nothing dropped so far. */
static void deliver(const struct pass *pass, const struct slice *chunk, uint64_t count,
                    uint64_t offset) {
    const struct slice *slice = pass->slice;
    if (offset >= slice->capacity) return;
    char *to = (char *)slice->out + offset * slice->test.width;
    if (to == chunk->a && count == chunk->length) return;
    write_out(pass, to, chunk->out, MIN(count, slice->capacity - offset) * slice->test.width);
}

static void gather_chunks(void *context) {
    struct pass *pass = context;
    char *scratch = malloc(CHUNK_BYTES);
    if (!scratch) return;
    struct chain_cursor cursor = {0};
    for (struct chunk chunk; take_chunk(pass, &chunk);) {
        chunk.slice.out = scratch;
        chunk.slice.capacity = chunk.slice.length;
        const uint64_t count = scan(pass->engine->isa, &chunk.slice).count;
        deliver(pass, &chunk.slice, count,
                chain_offset(pass->chain, &cursor, chunk.number, (uint32_t)count));
        pass->count += count;
    }
    free(scratch);
}

static void run_gather(struct pass *pass, unsigned threads) {
    pass->chain = chain_new(divide_up(slice_bytes(pass->slice), CHUNK_BYTES));
    if (pass->chain) pool_run(pass->engine->pool, threads, gather_chunks, pass);
    chain_free(pass->chain);
    /* No thread could get the memory to begin, but a plain scan needs none. */
    if (!pass->tickets) pass->count = scan(pass->engine->isa, pass->slice).count;
}

struct summary parallel_scan(const struct engine *engine, const struct slice *slice) {
    const unsigned threads = threads_worth(slice);
    if (threads == 1) return scan(engine->isa, slice);
    struct pass pass = {.engine = engine, .slice = slice, .first = NO_HIT};
    if (slice->sink == SINK_GATHER) run_gather(&pass, threads);
    /* Searches often end at once, so the first chunk wakes nobody. */
    else if (slice->sink != SINK_FIRST || scan_chunk(&pass))
        pool_run(engine->pool, threads, scan_chunks, &pass);
    return (struct summary){.count = pass.count, .first = pass.first};
}

static void copy_chunks(void *context) {
    struct pass *pass = context;
    for (struct chunk chunk; take_chunk(pass, &chunk);)
        write_out(pass, (char *)pass->slice->out + chunk.start, chunk.slice.a, chunk.slice.length);
}

void parallel_copy(const struct engine *engine, void *to, const void *from, uint64_t bytes) {
    const struct slice slice = {.test.width = 1, .length = bytes, .a = from, .out = to};
    struct pass pass = {.engine = engine, .slice = &slice, .first = NO_HIT};
    pool_run(engine->pool, threads_worth(&slice), copy_chunks, &pass);
}
