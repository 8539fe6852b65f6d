#include "tests/support/simulated_kernels.h"

#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "kernels/expr/program.h"
#include "kernels/passes/hash_items.h"
#include "proto/util/error.h"
#include "tests/support/simulated_number.h"

/* Not through the allocators that the fault tests make fail: a real kernel needs no host memory. */
static void *zeroed_or_abort(size_t count, size_t size) {
    void *memory = valloc(MAX(count * size, 1));
    if (!memory) abort();
    return memset(memory, 0, count * size);
}

#define TO_HOST(pointer) ((pointer) = space->to_host(space, pointer))

unsigned long simulated_setting(const char *name) {
    const char *text = getenv(name);
    return text ? strtoul(text, NULL, 10) : 0;
}

/* A GPU would fault, or read the wrong bytes. */
static void check_kernel_use(const struct slice *slice, bool has_segments) {
    const struct program_use *use = slice->predicate.kernel;
    const struct program_facts facts = program_facts(slice->predicate.program);
    const uint64_t addresses = (uintptr_t)slice->a | (uintptr_t)slice->b |
                               (uint64_t)slice->a_stride | (uint64_t)slice->b_stride;
    const bool packed =
        slice->a_stride == facts.a_size && (!slice->b || slice->b_stride == facts.b_size);
    if (!use || addresses % use->alignment || (use->packed && !packed)) abort();
    if (use->has_segments != has_segments) abort();
}

static void check_alignment(const struct slice *slice, bool has_segments) {
    const uint64_t addresses = (uintptr_t)slice->a | (uintptr_t)slice->b | (uintptr_t)slice->out;
    if (slice->predicate.program) check_kernel_use(slice, has_segments);
    else if (addresses % slice->predicate.width) abort();
}

struct slice slice_on_host(const struct address_space *space, struct slice slice) {
    check_alignment(&slice, false);
    TO_HOST(slice.a);
    TO_HOST(slice.b);
    TO_HOST(slice.out);
    TO_HOST(slice.records.members);
    TO_HOST(slice.aux.carry.data);
    TO_HOST(slice.aux.carried.data);
    TO_HOST(slice.aux.counts.data);
    TO_HOST(slice.aux.indices.data);
    TO_HOST(slice.aux.inverse.data);
    TO_HOST(slice.aux.offsets.data);
    TO_HOST(slice.aux.row_counts.data);
    return slice;
}

/* Packs a group of columns from that index to the slice's end, with zeros between the fields. */
static char *pack_group(const struct slice_columns *columns, unsigned group, int64_t first,
                        int64_t length, int64_t size) {
    char *records = zeroed_or_abort((size_t)(length - first), (size_t)size);
    for (unsigned i = group * GROUP_COLUMNS; i < (group + 1) * GROUP_COLUMNS; i++) {
        const int64_t width = columns->layout.widths[i];
        for (int64_t at = first; width && at < length; at++)
            memcpy(records + (at - first) * size + columns->layout.offsets[i],
                   columns->from[i] + at * width, (size_t)width);
    }
    return records;
}

static uint64_t compact_columns(const struct slice_columns *columns, const uint8_t *flags,
                                uint64_t length) {
    uint64_t kept = 0;
    for (uint64_t at = 0; at < length; at++) {
        if (!(flags[at / 8] >> at % 8 & 1)) continue;
        for (unsigned i = 0; i < SLICE_COLUMNS; i++) {
            const size_t width = columns->layout.widths[i];
            if (width && kept < columns->capacities[i / GROUP_COLUMNS])
                memmove(columns->to[i] + kept * width, columns->from[i] + at * width, width);
        }
        kept++;
    }
    return kept;
}

void columns_on_host(const struct address_space *space, struct backend *cpu, struct slice slice,
                     struct slice_columns columns, struct summary *out) {
    const struct program_use *use = slice.predicate.kernel;
    if (memcmp(&use->columns, &columns.layout, sizeof use->columns) != 0) abort();
    if (use->compacts != (slice.sink == SINK_COMPACT)) abort();
    for (unsigned i = 0; i < SLICE_COLUMNS; i++) {
        const unsigned width = columns.layout.widths[i];
        if (!width) continue;
        if (!columns.capacities[i / GROUP_COLUMNS]) columns.to[i] = NULL;
        if ((uintptr_t)columns.from[i] % MAX(width, use->alignment)) abort();
        if ((uintptr_t)columns.to[i] % width) abort();
        TO_HOST(columns.from[i]);
        TO_HOST(columns.to[i]);
    }
    const int64_t length = (int64_t)slice.length, before = slice.has_previous;
    char *a = pack_group(&columns, 0, -before, length, slice.a_stride);
    char *b =
        use->source == SOURCE_PAIR ? pack_group(&columns, 1, 0, length, slice.b_stride) : NULL;
    void *flags = zeroed_or_abort(divide_up(slice.length, 64), sizeof(uint64_t));
    slice.a = a + before * slice.a_stride;
    slice.b = b;
    slice.out = flags;
    if (use->compacts) slice.sink = SINK_FLAGS;
    if (cpu->ops->run(cpu, 0, &slice, out, NULL) != UNIQD_OK) abort();
    if (use->compacts)
        *out = (struct summary){compact_columns(&columns, flags, slice.length), .first = NO_HIT};
    free(flags);
    free(b);
    free(a);
}

/* A GPU would leave elements out, or race for an outcome. */
static void check_units(const struct segment_table *table) {
    if (!table->count || table->units > MAX_UNITS || table->segments->first_unit) abort();
    if (!table->unit_length || table->unit_length % 64) abort();
    bool *has_segment = zeroed_or_abort(UNIQD_MAX_ARRAYS, sizeof *has_segment);
    for (uint32_t i = 0; i < table->count; i++) {
        const struct segment *segment = &table->segments[i];
        const uint64_t units = MAX(divide_up(segment->length, table->unit_length), 1);
        if (segment_end(table, i) != segment->first_unit + units) abort();
        if (segment->array >= UNIQD_MAX_ARRAYS || has_segment[segment->array]) abort();
        has_segment[segment->array] = true;
    }
    free(has_segment);
}

void segments_on_host(const struct address_space *space, struct backend *cpu, struct slice slice,
                      struct segment_table table) {
    TO_HOST(table.segments);
    TO_HOST(table.outcomes);
    TO_HOST(slice.records.members);
    check_units(&table);
    struct segment *segments = zeroed_or_abort(table.count, sizeof *segments);
    table.segments = memcpy(segments, table.segments, table.count * sizeof *segments);
    for (struct segment *each = segments; each < segments + table.count; each++) {
        if (!each->length) continue;
        slice.a = each->a;
        slice.b = each->b;
        check_alignment(&slice, true);
        TO_HOST(each->a);
        TO_HOST(each->b);
    }
    if (cpu->ops->run_segments(cpu, 0, &slice, &table, NULL) != UNIQD_OK) abort();
    free(segments);
}

/* A GPU would fault on offsets that are misaligned. */
static void texts_to_host(const struct address_space *space, struct texts *texts) {
    if (texts->offsets && (uintptr_t)texts->offsets % texts->offset_size) abort();
    TO_HOST(texts->bytes);
    TO_HOST(texts->offsets);
    TO_HOST(texts->missing);
}

static void operands_to_host(const struct address_space *space, struct pass *pass) {
    if (is_text_pass(pass->kind)) {
        texts_to_host(space, &pass->texts.a);
        texts_to_host(space, &pass->texts.b);
        TO_HOST(pass->texts.codes);
    } else if (pass->kind == PASS_COPY_OFFSETS || pass->kind == PASS_PACK) {
        TO_HOST(pass->copy.from.data);
        TO_HOST(pass->copy.to.data);
    } else if (pass->kind == PASS_ZIP) {
        TO_HOST(pass->zip.records);
        for (uint32_t i = 0; i < pass->zip.column_count; i++) TO_HOST(pass->zip.columns[i].data);
    } else if (pass->kind == PASS_FLAG_BAD_OFFSETS || pass->kind == PASS_REPLACE_BAD_OFFSETS) {
        TO_HOST(pass->offsets.starts);
        TO_HOST(pass->offsets.has_bad_offsets);
    } else if (pass->kind == PASS_ROW_ANSWERS) {
        TO_HOST(pass->answers.offsets.data);
        TO_HOST(pass->answers.counts.data);
        TO_HOST(pass->answers.indices.data);
        TO_HOST(pass->answers.equal.data);
    } else if (pass->kind == PASS_EMIT) {
        TO_HOST(pass->emit.input.data);
        TO_HOST(pass->emit.carry.data);
        TO_HOST(pass->emit.output.data);
        TO_HOST(pass->emit.carried.data);
        TO_HOST(pass->emit.counts.data);
        TO_HOST(pass->emit.indices.data);
        TO_HOST(pass->emit.inverse.data);
    }
}

struct pass pass_on_host(const struct address_space *space, struct pass pass) {
    TO_HOST(pass.flags.words);
    TO_HOST(pass.flags.ranks);
    TO_HOST(pass.heads.words);
    TO_HOST(pass.heads.ranks);
    TO_HOST(pass.rows.starts);
    operands_to_host(space, &pass);
    return pass;
}

struct key_pass key_pass_on_host(const struct address_space *space, struct key_pass pass) {
    TO_HOST(pass.input.data);
    TO_HOST(pass.rows.starts);
    TO_HOST(pass.stats);
    TO_HOST(pass.bins.counts);
    TO_HOST(pass.bins.not_firsts);
    TO_HOST(pass.bins.table);
    TO_HOST(pass.workspace);
    TO_HOST(pass.keys);
    TO_HOST(pass.order);
    TO_HOST(pass.flags.words);
    TO_HOST(pass.flags.ranks);
    TO_HOST(pass.item_rows.starts);
    TO_HOST(pass.positions);
    TO_HOST(pass.output.data);
    TO_HOST(pass.counts.data);
    TO_HOST(pass.indices.data);
    TO_HOST(pass.inverse.data);
    return pass;
}

struct result_writer result_on_host(const struct address_space *space, struct result_writer to) {
    TO_HOST(to.count);
    TO_HOST(to.index);
    TO_HOST(to.found);
    TO_HOST(to.equal);
    TO_HOST(to.max_abs);
    TO_HOST(to.max_rel);
    TO_HOST(to.max_abs_index);
    TO_HOST(to.max_rel_index);
    TO_HOST(to.nans);
    TO_HOST(to.finite);
    TO_HOST(to.mean_abs);
    TO_HOST(to.rmse);
    TO_HOST(to.rel_l2);
    TO_HOST(to.cosine);
    TO_HOST(to.input_rms);
    TO_HOST(to.other_rms);
    TO_HOST(to.max_ulps);
    return to;
}

struct epilogue epilogue_on_host(const struct address_space *space, struct epilogue epilogue) {
    epilogue.result = result_on_host(space, epilogue.result);
    TO_HOST(epilogue.count);
    TO_HOST(epilogue.flags.words);
    TO_HOST(epilogue.flags.ranks);
    TO_HOST(epilogue.rows.starts);
    TO_HOST(epilogue.has_bad_offsets);
    TO_HOST(epilogue.arrays);
    TO_HOST(epilogue.array_results);
    for (size_t i = 0; i < COUNT_OF(epilogue.paddings); i++) TO_HOST(epilogue.paddings[i].to.data);
    TO_HOST(epilogue.inverse.data);
    TO_HOST(epilogue.output_offsets.data);
    TO_HOST(epilogue.row_counts.data);
    TO_HOST(epilogue.row_indices.data);
    TO_HOST(epilogue.row_equal.data);
    return epilogue;
}

static void run_hash_pass(struct backend *cpu, struct hash_pass *pass, enum hash_pass_kind kind) {
    pass->kind = kind;
    if (cpu->ops->hash_pass(cpu, 0, pass, NULL, NULL) != UNIQD_OK) abort();
}

static bool copy_key_offsets(const struct hash_pass *pass) {
    const struct rows *rows = &pass->keys.rows;
    for (uint64_t edge = 0; edge <= rows->count; edge++)
        ((uint64_t *)rows->starts)[edge] =
            load_number(element_of(&pass->offsets, edge), pass->offsets.size);
    for (uint64_t edge = 0; edge <= rows->count; edge++)
        if (is_bad_offset(rows, edge, pass->element_count)) return false;
    return true;
}

static void write_rows(struct backend *cpu, struct hash_pass *pass) {
    pass->length = *pass->total;
    if (pass->kept_starts && pass->length) run_hash_pass(cpu, pass, HASH_SUM_LENGTHS);
    pass->length++;
    run_hash_pass(cpu, pass, HASH_OFFSETS);
    pass->length = pass->element_count;
    if (pass->output.capacity && pass->length) run_hash_pass(cpu, pass, HASH_COPY_ROWS);
}

static void run_distinct(struct backend *cpu, struct hash_pass *pass) {
    memset(pass->cleared, 0, pass->cleared_bytes);
    *pass->total = BAD_OFFSETS;
    if (pass->keys.rows.starts && !copy_key_offsets(pass)) return;
    run_hash_pass(cpu, pass, HASH_INSERT);
    run_hash_pass(cpu, pass, HASH_RESOLVE);
    uint32_t count = 0;
    for (uint32_t i = 0; i < pass->length; i++)
        if (is_kept(pass, i))
            list_first(pass, pass->lists[0], i, count++, (struct key_access){0, 0, 1, false});
    *pass->total = count;
    for (pass->run_length = 1; pass->sorts && pass->run_length < count; pass->current ^= 1) {
        run_hash_pass(cpu, pass, HASH_MERGE);
        pass->run_length *= MERGE_WAYS;
    }
    run_hash_pass(cpu, pass, HASH_EMIT);
    if (pass->inverse.capacity) run_hash_pass(cpu, pass, HASH_LOOK_UP);
    if (pass->keys.rows.count) write_rows(cpu, pass);
}

void hash_on_host(const struct address_space *space, struct backend *cpu, struct hash_pass pass) {
    TO_HOST(pass.keys.elements.data);
    TO_HOST(pass.keys.parts);
    TO_HOST(pass.keys.rows.starts);
    TO_HOST(pass.probes.elements.data);
    TO_HOST(pass.probes.parts);
    texts_to_host(space, &pass.keys.texts);
    texts_to_host(space, &pass.probes.texts);
    TO_HOST(pass.codes);
    TO_HOST(pass.rows.starts);
    TO_HOST(pass.table.slots);
    TO_HOST(pass.total);
    TO_HOST(pass.flags.words);
    TO_HOST(pass.flags.ranks);
    TO_HOST(pass.mask.data);
    TO_HOST(pass.links);
    TO_HOST(pass.has_given_up);
    TO_HOST(pass.tallies);
    for (unsigned i = 0; i < 2; i++) {
        TO_HOST(pass.lists[i].prefixes);
        TO_HOST(pass.lists[i].firsts);
    }
    TO_HOST(pass.output.data);
    TO_HOST(pass.counts.data);
    TO_HOST(pass.indices.data);
    TO_HOST(pass.inverse.data);
    TO_HOST(pass.output_offsets.data);
    TO_HOST(pass.kept_starts);
    TO_HOST(pass.offsets.data);
    TO_HOST(pass.cleared);
    if (pass.kind == HASH_DISTINCT) run_distinct(cpu, &pass);
    else run_hash_pass(cpu, &pass, pass.kind);
}

unsigned sort_on_host(const struct address_space *space, struct backend *cpu, struct sort sort) {
    TO_HOST(sort.workspace);
    for (unsigned i = 0; i < 2; i++) {
        TO_HOST(sort.keys[i]);
        TO_HOST(sort.order[i]);
    }
    const unsigned from = sort.current, to = !from;
    memcpy(sort.keys[to], sort.keys[from], sort.length * sort.key_size);
    if (sort.has_order) memcpy(sort.order[to], sort.order[from], sort.length * sizeof(uint32_t));
    sort.current = to;
    if (cpu->ops->sort(cpu, 0, &sort, NULL) != UNIQD_OK || sort.current != to) abort();
    return to;
}

uniqd_status simulated_prepare(struct backend *backend, const struct program_use *use,
                               bool may_compile, const void **kernel, uniqd_error *err) {
    if (!backend->runs_programs) return error_set(err, UNIQD_E_UNAVAILABLE, "this job needs NVRTC");
    if (!may_compile) return UNIQD_E_AGAIN;
    const unsigned long delay_us = simulated_setting("UNIQD_SIMULATED_COMPILE_US");
    if (delay_us) usleep((useconds_t)delay_us);
    while (simulated_number("UNIQD_SIMULATED_COMPILE_PAUSED")) usleep(1000);
    if (simulated_setting("UNIQD_SIMULATED_COMPILE_FAILS"))
        return error_set(err, UNIQD_E_SYSTEM, "NVRTC failed");
    struct program_use *compiled_for = malloc(sizeof *compiled_for);
    if (!compiled_for) return error_set(err, UNIQD_E_NOMEM, "no memory for a simulated kernel");
    *compiled_for = *use;
    *kernel = compiled_for;
    return UNIQD_OK;
}

void simulated_forget(struct backend *backend, const void *kernel) { free((void *)kernel); }
