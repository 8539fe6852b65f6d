/* A gather on several threads. Each gathers a chunk into scratch that stays in its cache, and
 * writes that out once the chunks before it are counted. */
#include <stdatomic.h>
#include <stdlib.h>

#include "kernels/cpu/chain.h"
#include "kernels/cpu/parallel.h"
#include "kernels/cpu/scan.h"
#include "kernels/passes/emit.h"

struct gathering {
    const struct engine *engine;
    const struct slice *slice;
    struct division division;
    struct chain *chain;
    _Atomic uint64_t tickets;
};

/* A chunk is gathered as a job of its own, whose numbers are corrected on the way out. It pretends
 * that one element was kept before it, at its start. So each output but the values has a spare
 * place in front, where counts then tells how far in the first run begins. */
struct scratch {
    struct writer output;
    struct extras extras;
    char *memory;
};

static bool scratch_new(const struct gathering *all, struct scratch *out) {
    const struct slice *slice = all->slice;
    *out = (struct scratch){
        {slice->out, slice->capacity, slice_input(slice).size}, slice->extras, NULL};
    struct extras *more = &out->extras;
    more->start = more->last_kept = more->first_row = 0;
    more->kept_before = 1;
    struct writer *const writers[] = {&out->output,   &more->carried, &more->counts,
                                      &more->indices, &more->inverse, &more->offsets};
    uint64_t starts[COUNT_OF(writers)], bytes = 0;
    for (size_t i = 0; i < COUNT_OF(writers); i++) {
        if (writers[i]->room)
            writers[i]->room =
                all->division.chunk_length / (writers[i] == &more->offsets ? more->row_length : 1) +
                1;
        starts[i] = bytes;
        bytes += round_up(writers[i]->room * writers[i]->size, LINE_BYTES);
    }
    out->memory = malloc(bytes + 1);
    for (size_t i = 0; out->memory && i < COUNT_OF(writers); i++)
        writers[i]->data = out->memory + starts[i];
    return out->memory;
}

static struct summary gather_in_scratch(const struct gathering *all, struct slice chunk,
                                        struct scratch *scratch) {
    scratch->extras.first_row_start = chunk.extras.first_row_start;
    if (chunk.extras.carried.room)
        scratch->extras.carry.data = element_of(&chunk.extras.carry, chunk.extras.start);
    chunk.extras = scratch->extras;
    chunk.out = scratch->output.data;
    chunk.capacity = scratch->output.room;
    return scan(all->engine->isa, &chunk);
}

static struct writer past_spare(struct writer scratch) {
    if (scratch.room) scratch.data += scratch.size;
    return scratch;
}

static void copy_out(const struct gathering *all, struct writer to, uint64_t place,
                     struct writer from, uint64_t count, uint64_t addend) {
    if (place >= to.room) return;
    count = MIN(count, to.room - place);
    if (addend) all->engine->isa->add(from, count, addend);
    write_out(all->engine, all->division, to.data + place * to.size, from.data, count * to.size);
}

/* Safe in place: by the time it has an offset, this chunk and all before it have been read. Its
 * last element, which the next chunk reads, could be reached only with nothing dropped so far. */
static void deliver(const struct gathering *all, const struct slice *chunk,
                    const struct scratch *scratch, uint64_t count,
                    const struct chain_cursor *before) {
    const struct extras *to = &chunk->extras, *from = &scratch->extras;
    const struct writer output = {chunk->out, chunk->capacity, scratch->output.size};
    const uint64_t place = to->kept_before + before->offset;
    const bool is_there =
        count == chunk->length &&
        (uintptr_t)chunk->a == (uintptr_t)output.data + before->offset * output.size;
    if (!is_there) copy_out(all, output, before->offset, scratch->output, count, 0);
    copy_out(all, to->carried, place, past_spare(from->carried), count, 0);
    copy_out(all, to->indices, place, past_spare(from->indices), count, to->start);
    copy_out(all, to->inverse, to->start, from->inverse, chunk->length, place - 1);
    if (to->offsets.room)
        copy_out(all, to->offsets, to->first_row, from->offsets,
                 rows_before(to, (int64_t)chunk->length), place - 1);
    if (!to->counts.room || !count) return;
    const uint64_t lead = load_number(from->counts.data, from->counts.size);
    put_number(&to->counts, place - 1, to->start + lead - before->last);
    copy_out(all, to->counts, place, past_spare(from->counts), count - 1, 0);
}

static void gather_chunks(void *context) {
    struct gathering *all = context;
    struct scratch scratch;
    if (!scratch_new(all, &scratch)) return;
    struct chain_cursor cursor = {.last = all->slice->extras.last_kept};
    for (uint64_t number; (number = all->tickets++) < all->division.chunks;) {
        const uint64_t length = all->division.chunk_length;
        const struct slice chunk = slice_part(all->slice, number * length, length);
        const struct summary kept = gather_in_scratch(all, chunk, &scratch);
        chain_publish(all->chain, number, (uint32_t)kept.count, chunk.extras.start + kept.last);
        if (!kept.count && !chunk.extras.inverse.room && !chunk.extras.offsets.room) continue;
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
    finish_gather(slice, &summary);
    return summary;
}
