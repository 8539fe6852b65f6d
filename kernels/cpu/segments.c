/* Threads claim runs of units, so a long array is shared and short ones go together. */
#include "kernels/cpu/segments.h"

#include <pthread.h>

#include "kernels/cpu/serial.h"
#include "kernels/passes/outcome.h"

enum { MAX_CHUNK_UNITS = 128, CHUNKS_PER_THREAD = 8 };
enum { ELEMENTS_PER_START = 256 }; /* what starting on an array costs, however short it is */

struct shared_outcomes {
    const struct isa *isa;
    const struct slice *slice;
    const struct segment_table *table;
    uint32_t chunk_units;
    pthread_mutex_t lock; /* for the outcomes of segments that several threads share */
};

static bool has_hit_before(struct shared_outcomes *all, const struct outcome *outcome,
                           uint64_t index) {
    pthread_mutex_lock(&all->lock);
    const bool has_hit = outcome->first < index;
    pthread_mutex_unlock(&all->lock);
    return has_hit;
}

/* Those of the segment's units that are from `first` and before `end`. */
static void run_piece(struct shared_outcomes *all, uint32_t number, uint32_t first, uint32_t end) {
    const struct segment_table *table = all->table;
    const struct segment *segment = &table->segments[number];
    struct outcome *outcome = &table->outcomes[segment->array].outcome;
    const uint64_t start = (uint64_t)(first - segment->first_unit) * table->unit_length;
    const uint64_t in_array = start + (number ? 0 : table->start);
    struct slice whole = *all->slice;
    const bool is_shared = first != segment->first_unit || end != segment_end(table, number);
    if (!segment->length) return;
    if (whole.sink == SINK_FIRST && in_array && has_hit_before(all, outcome, in_array)) return;
    whole.a = segment->a;
    whole.b = segment->b;
    whole.length = segment->length;
    const struct slice piece =
        slice_part(&whole, start, (uint64_t)(end - first) * table->unit_length);
    const struct summary summary = serial_slice(all->isa, &piece);
    if (is_shared) pthread_mutex_lock(&all->lock);
    outcome_add_summary(outcome, &summary, piece.sink, in_array);
    if (is_shared) pthread_mutex_unlock(&all->lock);
}

static void run_chunk(void *context, uint64_t chunk, unsigned thread) {
    struct shared_outcomes *all = context;
    uint32_t unit = (uint32_t)chunk * all->chunk_units;
    const uint32_t end = MIN(unit + all->chunk_units, all->table->units);
    for (uint32_t segment = segment_at(all->table, unit); unit < end; segment++) {
        const uint32_t piece_end = MIN(segment_end(all->table, segment), end);
        run_piece(all, segment, unit, piece_end);
        unit = piece_end;
    }
}

void parallel_segments(const struct engine *engine, const struct slice *slice,
                       const struct segment_table *table) {
    struct slice all_elements = *slice;
    all_elements.length = 0;
    for (uint32_t i = 0; i < table->count; i++) {
        const struct segment *segment = &table->segments[i];
        struct array_outcome *to = &table->outcomes[segment->array];
        if (i || !table->start) *to = (struct array_outcome){no_outcome(), 0};
        to->length += segment->length;
        all_elements.length += segment->length + ELEMENTS_PER_START;
    }
    struct partition partition;
    partition_slice(engine, &all_elements, &partition);
    const uint32_t even = table->units / (partition.threads * CHUNKS_PER_THREAD);
    struct shared_outcomes all = {engine->isa, slice, table, MIN(MAX(even, 1), MAX_CHUNK_UNITS),
                                  PTHREAD_MUTEX_INITIALIZER};
    pool_for(engine->pool, partition.threads, divide_up(table->units, all.chunk_units), run_chunk,
             &all);
}
