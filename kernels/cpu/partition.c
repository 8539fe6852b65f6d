#include "kernels/cpu/partition.h"

#include <stdatomic.h>
#include <stdlib.h>
#include <string.h>

#include "kernels/cpu/serial.h"
#include "kernels/expr/program.h"

enum {
    MOST_AT_ONCE = 8, /* each jump in memory costs a wait for its first lines */
    /* A claim is at most this part of a thread's share of what is left, so that all end together,
     * and of what a search has seen, so that it does not go far past its hit. */
    PARTS_OF_REST = 4,
    PARTS_OF_SEEN = 16,
};

/* Memory comes in whole lines. */
static uint64_t reading_cost(int64_t stride, uint64_t size) {
    return MAX(size, MIN((uint64_t)llabs(stride), LINE_BYTES));
}

/* A program's instruction costs about what reading a byte does. */
static uint64_t predicate_cost(const struct slice *slice) {
    const bool is_pair = slice->predicate.source == SOURCE_PAIR;
    if (!slice->predicate.program) return slice->predicate.width << is_pair;
    const struct program_facts facts = program_facts(slice->predicate.program);
    return MAX(facts.cpu_cost, reading_cost(slice->a_stride, facts.a_size) +
                                   (is_pair ? reading_cost(slice->b_stride, facts.b_size) : 0));
}

static uint64_t bytes_each(const struct slice *slice) {
    const struct aux_outputs *aux = &slice->aux;
    return predicate_cost(slice) + aux->carried.size + aux->counts.size + aux->indices.size +
           aux->inverse.size + (aux->row_length ? sizeof(uint64_t) / aux->row_length : 0);
}

bool is_worth_partitioning(const struct slice *slice) {
    return slice->length * bytes_each(slice) >= 2 * SHARE_BYTES;
}

void partition_slice(const struct engine *engine, const struct slice *slice,
                     struct partition *out) {
    const uint64_t each = bytes_each(slice), bytes = slice->length * each;
    const bool stays_in_cache = slice->sink == SINK_COMPACT || slice->sink == SINK_BATCH;
    const uint64_t chunk_bytes = stays_in_cache ? CACHED_CHUNK_BYTES : CHUNK_BYTES;
    const uint64_t chunk_length = round_up(MAX(chunk_bytes / each, 1), WORD_BITS);
    *out = (struct partition){
        .engine = engine,
        .slice = slice,
        .chunk_length = chunk_length,
        .chunks = divide_up(slice->length, chunk_length),
        .threads = (unsigned)MIN(MAX(bytes / SHARE_BYTES, 1), pool_size(engine->pool)),
        .most_at_once = stays_in_cache ? 1 : MOST_AT_ONCE,
        .writes_uncached = bytes >= engine->uncached_bytes};
}

static bool has_few_chunks(const struct partition *partition) {
    return partition->chunks <= WORD_BITS;
}

static uint64_t unclaimed(const struct partition *partition) {
    return ~partition->claimed & UINT64_MAX >> (WORD_BITS - partition->chunks);
}

static uint64_t claim_among_few(struct partition *partition, struct chunk_claim *claim,
                                bool in_order) {
    for (;;) {
        uint64_t chunk = claim->own;
        if (in_order || chunk >= partition->chunks) {
            const uint64_t left = unclaimed(partition);
            if (!left) return partition->chunks;
            chunk = (uint64_t)__builtin_ctzll(left);
        } else claim->own += partition->threads;
        const uint64_t bit = UINT64_C(1) << chunk;
        if (!(atomic_fetch_or(&partition->claimed, bit) & bit)) return chunk;
    }
}

static uint64_t chunks_to_claim(const struct partition *partition, uint64_t seen) {
    uint64_t part = (partition->chunks - seen) / PARTS_OF_REST;
    if (partition->slice->sink == SINK_FIRST) part = MIN(part, seen / PARTS_OF_SEEN);
    return MIN(MAX(part / partition->threads, 1), partition->most_at_once);
}

bool claim_next(struct partition *partition, struct chunk_claim *claim, bool in_order,
                struct slice *out) {
    const bool are_few = has_few_chunks(partition);
    const uint64_t chunks = are_few ? 1 : chunks_to_claim(partition, claim->chunk);
    claim->chunk = are_few ? claim_among_few(partition, claim, in_order)
                           : atomic_fetch_add(&partition->claimed, chunks);
    if (claim->chunk >= partition->chunks) return false;
    claim->start = claim->chunk * partition->chunk_length;
    *out = slice_part(partition->slice, claim->start, chunks * partition->chunk_length);
    return true;
}

bool is_any_unclaimed_before(const struct partition *partition, uint64_t chunk) {
    return has_few_chunks(partition) && unclaimed(partition) & ((UINT64_C(1) << chunk) - 1);
}

void write_out(const struct partition *partition, char *to, const char *from, size_t bytes) {
    if (partition->writes_uncached) partition->engine->isa->stream(to, from, bytes);
    else memcpy(to, from, bytes);
}
