#include "kernels/cpu/compact.h"

#include <stdlib.h>

#include "kernels/cpu/chained_scan.h"
#include "kernels/cpu/serial.h"
#include "kernels/passes/emit.h"

struct compaction {
    struct partition *partition;
    struct chain *chain;
};

/* A chunk is compacted as a job of its own, whose numbers are corrected on the way out. It pretends
 * that one element was kept before it, at its start. So each output but the values has an extra
 * slot in front, where counts then tells how far in the first run begins. */
struct scratch {
    struct writer output;
    struct aux_outputs aux;
    struct slice chunk; /* with the job's own outputs */
    uint64_t number, count;
};

/* Gives how many bytes it takes. With NULL for the memory, that is all that it is good for. */
static size_t scratch_lay_out(const struct partition *partition, char *memory,
                              struct scratch *out) {
    const struct slice *slice = partition->slice;
    out->output = (struct writer){slice->out, slice->capacity, slice_input(slice).size};
    out->aux = slice->aux;
    struct aux_outputs *aux = &out->aux;
    aux->start = aux->last_kept = aux->first_row = 0;
    aux->kept_before = 1;
    struct writer *const writers[] = {&out->output,  &aux->carried, &aux->counts,
                                      &aux->indices, &aux->inverse, &aux->offsets};
    size_t bytes = 0;
    for (size_t i = 0; i < COUNT_OF(writers); i++) {
        if (!writers[i]->capacity) continue;
        const uint64_t elements_each = writers[i] == &aux->offsets ? aux->row_length : 1;
        writers[i]->capacity = partition->chunk_length / elements_each + 1;
        if (memory) writers[i]->data = memory + bytes;
        bytes += round_up(writers[i]->capacity * writers[i]->size, LINE_BYTES);
    }
    return bytes;
}

static void fill_scratch(const struct compaction *all, struct scratch *scratch) {
    const struct aux_outputs *whole = &scratch->chunk.aux;
    struct slice chunk = scratch->chunk;
    chunk.out = scratch->output.data;
    chunk.capacity = scratch->output.capacity;
    chunk.aux = scratch->aux;
    chunk.aux.first_row_start = whole->first_row_start;
    if (whole->carried.capacity) chunk.aux.carry.data = element_of(&whole->carry, whole->start);
    const struct summary kept = serial_slice(all->partition->engine->isa, &chunk);
    scratch->count = kept.count;
    chain_publish(all->chain, scratch->number, (uint32_t)kept.count, whole->start + kept.last);
}

static struct writer past_spare(struct writer scratch) {
    if (scratch.capacity) scratch.data += scratch.size;
    return scratch;
}

static void copy_out(const struct compaction *all, struct writer to, uint64_t pos,
                     struct writer from, uint64_t count, uint64_t addend) {
    if (pos >= to.capacity) return;
    count = MIN(count, to.capacity - pos);
    if (addend) all->partition->engine->isa->add(from, count, addend);
    write_out(all->partition, to.data + pos * to.size, from.data, count * to.size);
}

/* Safe in place: by the time it has an offset, this chunk and all before it have been read. Its
 * last element, which the next chunk reads, could be reached only with nothing dropped so far. */
static void deliver(const struct compaction *all, const struct scratch *scratch,
                    struct chain_cursor *before) {
    const struct slice *chunk = &scratch->chunk;
    const struct aux_outputs *to = &chunk->aux, *from = &scratch->aux;
    const uint64_t count = scratch->count;
    if (!count && !to->inverse.capacity && !to->offsets.capacity) return;
    chain_advance(all->chain, before, scratch->number);
    const struct writer output = {chunk->out, chunk->capacity, scratch->output.size};
    const uint64_t pos = to->kept_before + before->offset;
    const bool is_there =
        count == chunk->length &&
        (uintptr_t)chunk->a == (uintptr_t)output.data + before->offset * output.size;
    if (!is_there) copy_out(all, output, before->offset, scratch->output, count, 0);
    copy_out(all, to->carried, pos, past_spare(from->carried), count, 0);
    copy_out(all, to->indices, pos, past_spare(from->indices), count, to->start);
    copy_out(all, to->inverse, to->start, from->inverse, chunk->length, pos - 1);
    if (to->offsets.capacity)
        copy_out(all, to->offsets, to->first_row, from->offsets,
                 rows_before(to, (int64_t)chunk->length), pos - 1);
    if (!to->counts.capacity || !count) return;
    const uint64_t lead = load_number(from->counts.data, from->counts.size);
    put_number(&to->counts, pos - 1, to->start + lead - before->last);
    copy_out(all, to->counts, pos, past_spare(from->counts), count - 1, 0);
}

/* Of the two chunks that a thread holds, it delivers the earlier, before which all are claimed. So
 * it never waits for a thread that may not come. */
static void compact_chunks(void *context) {
    const struct compaction *all = context;
    struct partition *partition = all->partition;
    struct scratch both[2], *vacant = both, *held = NULL;
    const size_t bytes = scratch_lay_out(partition, NULL, both);
    char *memory = malloc(2 * bytes + 1);
    if (!memory) return;
    for (size_t i = 0; i < 2; i++) scratch_lay_out(partition, memory + i * bytes, &both[i]);

    struct chain_cursor cursor = {.last = partition->slice->aux.last_kept};
    struct chunk_claim claim = first_claim();
    while (claim_next(partition, &claim, held && is_any_unclaimed_before(partition, held->number),
                      &vacant->chunk)) {
        struct scratch *filled = vacant;
        filled->number = claim.chunk;
        fill_scratch(all, filled);
        if (!held) {
            held = filled;
            vacant = filled + 1;
            continue;
        }
        if (held->number < filled->number) {
            vacant = held;
            held = filled;
        }
        deliver(all, vacant, &cursor);
    }
    if (held) deliver(all, held, &cursor);
    free(memory);
}

struct summary parallel_compact(struct partition *partition) {
    const struct slice *slice = partition->slice;
    struct compaction all = {partition, calloc(partition->chunks, sizeof(struct chain))};
    if (all.chain) pool_run(partition->engine->pool, partition->threads, compact_chunks, &all);
    struct chain_cursor end = {.last = slice->aux.start};
    if (partition->claimed) chain_advance(all.chain, &end, partition->chunks);
    free(all.chain);
    /* No thread could get the memory to begin, but the serial code needs none. */
    if (!partition->claimed) return serial_slice(partition->engine->isa, slice);
    const struct summary summary = {
        .count = end.offset, .first = NO_HIT, .last = end.last - slice->aux.start};
    finish_compaction(slice, &summary);
    return summary;
}
