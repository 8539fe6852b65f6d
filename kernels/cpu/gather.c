/* A gather on several threads. Each gathers a chunk into scratch that stays in its cache, and
 * writes that out once the chunks before it are counted. */
#include <stdatomic.h>
#include <stdlib.h>

#include "kernels/cpu/chain.h"
#include "kernels/cpu/parallel.h"
#include "kernels/cpu/scan.h"
#include "kernels/passes/items.h"

struct gathering {
    const struct engine *engine;
    const struct slice *slice;
    struct division division;
    struct chain *chain;
    _Atomic uint64_t tickets;
};

/* A chunk's extras pretend that one element was kept before it, at its start. So each has a spare
 * place in front, where counts then tells how far in the first run begins. */
struct scratch {
    struct writer output, carried, counts, indices;
    char *memory;
};

static bool scratch_new(const struct gathering *all, struct scratch *out) {
    const struct slice *slice = all->slice;
    const struct writer output = {slice->out, slice->capacity, slice_input(slice).size};
    *out = (struct scratch){output, slice->extras.carried, slice->extras.counts,
                            slice->extras.indices, NULL};
    struct writer *const writers[] = {&out->output, &out->carried, &out->counts, &out->indices};
    uint64_t starts[COUNT_OF(writers)], bytes = 0;
    for (size_t i = 0; i < COUNT_OF(writers); i++) {
        if (writers[i]->room) writers[i]->room = all->division.chunk_length + 1;
        starts[i] = bytes;
        bytes += round_up(writers[i]->room * writers[i]->size, LINE_BYTES);
    }
    out->memory = malloc(bytes + 1);
    for (size_t i = 0; out->memory && i < COUNT_OF(writers); i++)
        writers[i]->data = out->memory + starts[i];
    return out->memory;
}

static struct slice chunk_in_scratch(const struct gathering *all, uint64_t start,
                                     const struct scratch *scratch) {
    struct slice chunk = slice_part(all->slice, start, all->division.chunk_length);
    chunk.out = scratch->output.data;
    chunk.capacity = scratch->output.room;
    chunk.extras.carried = scratch->carried;
    chunk.extras.counts = scratch->counts;
    chunk.extras.indices = scratch->indices;
    chunk.extras.kept_before = 1;
    chunk.extras.last_kept = chunk.extras.start;
    return chunk;
}

static void copy_out(const struct gathering *all, struct writer to, uint64_t place,
                     struct writer from, uint64_t skipped, uint64_t count) {
    if (place >= to.room) return;
    write_out(all->engine, all->division, to.data + place * to.size, from.data + skipped * to.size,
              MIN(count, to.room - place) * to.size);
}

/* Safe in place: by the time it has an offset, this chunk and all before it have been read. Its
 * last element, which the next chunk reads, could be reached only with nothing dropped so far. */
static void deliver(const struct gathering *all, const struct slice *chunk,
                    const struct scratch *scratch, uint64_t count,
                    const struct chain_cursor *before) {
    const struct slice *slice = all->slice;
    const struct extras *more = &slice->extras;
    const struct writer output = {slice->out, slice->capacity, scratch->output.size};
    const uint64_t place = more->kept_before + before->offset;
    if (count < chunk->length ||
        (uintptr_t)output.data + before->offset * output.size != (uintptr_t)chunk->a)
        copy_out(all, output, before->offset, scratch->output, 0, count);
    copy_out(all, more->carried, place, scratch->carried, 1, count);
    copy_out(all, more->indices, place, scratch->indices, 1, count);
    if (!more->counts.room) return;
    const uint64_t lead = load_number(scratch->counts.data, scratch->counts.size);
    put_number(&more->counts, place - 1, chunk->extras.start + lead - before->last);
    copy_out(all, more->counts, place, scratch->counts, 1, count - 1);
}

static void gather_chunks(void *context) {
    struct gathering *all = context;
    struct scratch scratch;
    if (!scratch_new(all, &scratch)) return;
    struct chain_cursor cursor = {.last = all->slice->extras.last_kept};
    for (uint64_t number; (number = all->tickets++) < all->division.chunks;) {
        const struct slice chunk =
            chunk_in_scratch(all, number * all->division.chunk_length, &scratch);
        const struct summary kept = scan(all->engine->isa, &chunk);
        chain_publish(all->chain, number, (uint32_t)kept.count, chunk.extras.start + kept.last);
        if (!kept.count) continue;
        chain_advance(all->chain, &cursor, number);
        deliver(all, &chunk, &scratch, kept.count, &cursor);
    }
    free(scratch.memory);
}

struct summary parallel_gather(const struct engine *engine, const struct slice *slice,
                               struct division division) {
    struct gathering all = {engine, slice, division, .chain = chain_new(division.chunks)};
    if (all.chain) pool_run(engine->pool, division.threads, gather_chunks, &all);
    struct chain_cursor end = {.last = slice->extras.start};
    if (all.tickets) chain_advance(all.chain, &end, division.chunks);
    chain_free(all.chain);
    /* No thread could get the memory to begin, but a plain scan needs none. */
    if (!all.tickets) return scan(engine->isa, slice);
    const struct summary summary = {
        .count = end.offset, .first = NO_HIT, .last = end.last - slice->extras.start};
    count_open_run(slice, &summary);
    return summary;
}
