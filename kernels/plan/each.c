#include "kernels/plan/each.h"

#include "kernels/backend/float_mode.h"
#include "kernels/expr/lower.h"
#include "kernels/passes/array_results.h"
#include "kernels/plan/phases.h"
#include "proto/util/error.h"

enum { SIDES = 2, RESULTS_AT_ONCE = 64 };

/* Arrays of one kind have one predicate and one kernel. It has no padding, for memcmp(). */
struct kind {
    const uniqd_record *records[SIDES];
    int64_t strides[SIDES];
    uint16_t types[SIDES];
    uint16_t alignment, staged_sides;
};

struct entry {
    struct kind kind;
    uint32_t array;
};

struct each {
    struct plan plan;
    uint32_t count;
    uint32_t next, kind_end; /* among the entries */
    uint64_t next_start;     /* how much of the next array is done */
    struct segment *table;   /* on the back end, as are plan.outcomes and the members */
    struct member *members;
    /* These three have an item for each array, and follow in the plan's block. */
    struct entry *entries; /* sorted by kind */
    struct segment *segments;
    struct array_outcome *outcomes;
};

static struct each *each_of(const struct step_context *ctx) {
    return CONTAINER_OF(ctx->plan, struct each, plan);
}

/* The arrays */

static unsigned sides_of(const uniqd_job *job) { return job_array(job, ROLE_OTHER) ? SIDES : 1; }

static const uniqd_array *child_of(const uniqd_job *job, unsigned side, uint32_t array) {
    return (side ? job->other : job->input).children + array;
}

static inline struct operand operand_on_side(const struct task *task, unsigned side,
                                             uint32_t array) {
    if (side >= sides_of(task->job)) return (struct operand){0};
    return task_child(task, side ? ROLE_OTHER : ROLE_INPUT, array);
}

static bool lengths_differ(const uniqd_job *job, uint32_t array) {
    return child_of(job, 0, array)->length != child_of(job, sides_of(job) - 1, array)->length;
}

static uint64_t length_of(const uniqd_job *job, uint32_t array) {
    return length_to_visit(job, child_of(job, 0, array), child_of(job, sides_of(job) - 1, array));
}

uint32_t each_costliest(const uniqd_job *job) {
    for (uint32_t i = 0; i < job->input.length; i++) {
        const uniqd_array *a = child_of(job, 0, i), *b = child_of(job, sides_of(job) - 1, i);
        if (a->record || a->type != b->type || !array_is_packed(a) || !array_is_packed(b)) return i;
    }
    return 0;
}

void each_measure(struct task *task) {
    const uniqd_job *job = task->job;
    double length = 0, bytes[SIDES] = {0};
    for (uint32_t i = 0; i < job->input.length; i++) {
        const double its_length = (double)MAX(length_of(job, i), 1);
        length += its_length;
        for (unsigned side = 0; side < sides_of(job); side++)
            bytes[side] += its_length * (double)element_size(child_of(job, side, i));
    }
    task->length = (uint64_t)MIN(length, (double)MAX_ARRAY_BYTES);
    for (unsigned side = 0; side < sides_of(job); side++) {
        const uint32_t size = length ? (uint32_t)(bytes[side] / length + 0.5) : 1;
        task->operands[side] = (struct operand){.stride = size, .size = size};
    }
}

static struct kind kind_of(const struct task *task, uint32_t array) {
    struct kind kind = {0};
    uint64_t addresses = 16;
    for (unsigned side = 0; side < sides_of(task->job); side++) {
        const struct operand operand = operand_on_side(task, side, array);
        kind.records[side] = child_of(task->job, side, array)->record;
        kind.types[side] = (uint16_t)child_of(task->job, side, array)->type;
        kind.strides[side] = operand.stride;
        addresses |= (uintptr_t)operand.data | (uint64_t)operand.stride | operand.size;
        if (length_of(task->job, array) && !operand_is_on(&operand, task->backend))
            kind.staged_sides |= 1U << side;
    }
    kind.alignment = (uint16_t)(1U << __builtin_ctzll(addresses));
    return kind;
}

struct program_use each_program_use(const struct task *task, uint32_t array,
                                    const struct program *program) {
    const struct kind kind = kind_of(task, array);
    const struct operand a = operand_on_side(task, 0, array), b = operand_on_side(task, 1, array);
    const bool has_errors = task->sink == SINK_ERRORS;
    return (struct program_use){program,
                                operation_of(task->job)->source,
                                kind.alignment,
                                .packed = a.stride == a.size && b.stride == b.size,
                                .has_segments = true,
                                .a_type = has_errors ? kind.types[0] : UNIQD_NO_TYPE,
                                .b_type = has_errors ? kind.types[1] : UNIQD_NO_TYPE};
}

/* Sorting them by kind */

static phase allocate, begin_kind, find_kernel, run_segments, report;

static phase *const opening[] = {allocate, begin_kind, find_kernel, run_segments, NULL};
static phase *const *const next_kind = opening + 1;
static phase *const closing[] = {report, NULL};

static int compare_kinds(const struct entry *a, const struct entry *b) {
    return memcmp(&a->kind, &b->kind, sizeof a->kind);
}

static int compare_entries(const void *one, const void *other) {
    const struct entry *a = one, *b = other;
    const int order = compare_kinds(a, b);
    return order ? order : (a->array > b->array) - (a->array < b->array);
}

static uint64_t scratch_bytes(uint64_t count) {
    return count * (sizeof(struct array_outcome) + sizeof(struct segment)) +
           sizeof(struct member) * SIDES * UNIQD_MAX_RECORD_BYTES;
}

static uniqd_status allocate(const struct step_context *ctx) {
    struct each *each = each_of(ctx);
    TRY(plan_scratch(ctx, scratch_bytes(each->count), false, &ctx->plan->outcomes));
    each->table = (struct segment *)(ctx->plan->outcomes + each->count);
    each->members = (struct member *)(each->table + each->count);
    bool is_sorted = true;
    for (uint32_t i = 0; i < each->count; i++) {
        each->entries[i] = (struct entry){kind_of(ctx->task, i), i};
        is_sorted &= !i || !compare_kinds(&each->entries[i], each->entries);
    }
    if (!is_sorted) qsort(each->entries, each->count, sizeof *each->entries, compare_entries);
    return plan_next_phase(ctx->plan);
}

/* Running a kind */

static uniqd_status begin_kind(const struct step_context *ctx) {
    struct each *each = each_of(ctx);
    struct plan *plan = ctx->plan;
    predicate_release(&plan->predicate, ctx->task->backend);
    if (each->next == each->count) return plan_switch(plan, closing);
    const struct entry *first = &each->entries[each->next];
    while (each->kind_end < each->count && !compare_kinds(&each->entries[each->kind_end], first))
        each->kind_end++;
    const uniqd_job job = job_for_child(ctx->task->job, first->array);
    TRY(blame_child(lower_job(&job, operation_of(&job)->source, &plan->predicate, ctx->err),
                    first->array, ctx->err));
    plan->use = each_program_use(ctx->task, first->array, plan->predicate.program);
    if (diffs_records(&job)) TRY(upload_member_pairs(ctx, &job, &each->members));
    return plan_next_phase(plan);
}

/* UNIQD_E_AGAIN ends the step, and the task's next one compiles. */
static uniqd_status find_kernel(const struct step_context *ctx) {
    struct plan *plan = ctx->plan;
    if (predicate_lacks_kernel(&plan->predicate, ctx->task->backend))
        TRY(CALL_BACKEND(ctx, prepare, &plan->use, false, &plan->predicate.kernel));
    return plan_next_phase(plan);
}

static void point_segment(const uniqd_job *job, uint64_t start, struct segment *segment,
                          const struct slice *slice) {
    const uniqd_array *a = child_of(job, 0, segment->array);
    const uniqd_array *b = child_of(job, sides_of(job) - 1, segment->array);
    if (!segment->length) return;
    segment->a = (const char *)a->data + a->offset + (int64_t)start * slice->a_stride;
    if (sides_of(job) == SIDES)
        segment->b = (const char *)b->data + b->offset + (int64_t)start * slice->b_stride;
}

/* The same for copies that are accessible, whose strides the slice takes. */
static uniqd_status stage_segment(const struct step_context *ctx, struct segment *segment,
                                  struct slice *slice) {
    struct reader readers[SIDES];
    for (unsigned side = 0; side < SIDES; side++) {
        const struct operand operand = operand_on_side(ctx->task, side, segment->array);
        TRY(staging_read(ctx, &operand, (int64_t)each_of(ctx)->next_start, segment->length, false,
                         &readers[side]));
    }
    segment->a = readers[0].data;
    segment->b = readers[1].data;
    slice->a_stride = readers[0].stride;
    slice->b_stride = readers[1].stride;
    return UNIQD_OK;
}

/* What the arrays of a kind share. */
struct unit_sizes {
    uint32_t length, most_in_slice;
};

static struct unit_sizes units_of_kind(const struct step_context *ctx, uint32_t array) {
    const struct backend *backend = ctx->task->backend;
    const struct operand sides[SIDES] = {operand_on_side(ctx->task, 0, array),
                                         operand_on_side(ctx->task, 1, array)};
    const uint64_t each = bytes_to_test(backend, &ctx->plan->predicate, sides, sides + 1);
    const uint64_t length = MAX(UNIT_BYTES / operand_cost(sides) / 64 * 64, 64);
    const uint64_t bytes = MAX(backend->slice_bytes, backend->segmented_bytes);
    const uint64_t most = MIN(MAX(bytes / (each * length), 1), MAX_UNITS);
    if (!kind_of(ctx->task, array).staged_sides) return (struct unit_sizes){length, most};
    const uint64_t staged = staging_pair_capacity(backend, sides, sides + 1);
    return (struct unit_sizes){MIN(length, staged),
                               MIN(MIN(most, MAX(staged / length, 1)), MAX_STAGED_PAIRS)};
}

static uniqd_status run_segments(const struct step_context *ctx) {
    struct each *each = each_of(ctx);
    struct plan *plan = ctx->plan;
    const uint32_t first = each->entries[each->next].array;
    const uniqd_job job = job_for_child(ctx->task->job, first);
    const struct unit_sizes units = units_of_kind(ctx, first);
    const struct kind *kind = &each->entries[each->next].kind;
    struct slice slice = {.predicate = plan->predicate,
                          .sink = ctx->task->sink,
                          .a_stride = kind->strides[0],
                          .b_stride = kind->strides[1],
                          .a_type = (uint8_t)job.input.type,
                          .b_type = (uint8_t)job.other.type,
                          .records = record_pairs_of(&job, each->members)};
    struct segment_table table = {each->table, plan->outcomes, each->next_start,
                                  .unit_length = units.length};
    uint64_t elements = 0;
    while (each->next < each->kind_end && table.units < units.most_in_slice) {
        const uint32_t array = each->entries[each->next].array;
        const uint64_t left = length_of(ctx->task->job, array) - each->next_start;
        const uint64_t room = (uint64_t)(units.most_in_slice - table.units) * units.length;
        struct segment *segment = &each->segments[table.count++];
        *segment =
            (struct segment){.length = MIN(left, room), .array = array, .first_unit = table.units};
        if (kind->staged_sides) TRY(stage_segment(ctx, segment, &slice));
        else point_segment(ctx->task->job, each->next_start, segment, &slice);
        table.units += (uint32_t)MAX(divide_up(segment->length, units.length), 1);
        elements += segment->length;
        each->next_start = left > room ? each->next_start + room : 0;
        each->next += left <= room;
    }
    TRY(upload_to_scratch(ctx, each->segments, table.count * sizeof *each->segments, &each->table));
    TRY(CALL_BACKEND(ctx, run_segments, ctx->stream, &slice, &table));
    plan->fraction_done += (double)elements / (double)plan->length;
    return each->next < each->kind_end ? UNIQD_OK : plan_switch(plan, next_kind);
}

/* Reporting */

static uniqd_status deliver(const struct step_context *ctx, const uniqd_result *results,
                            uint32_t start, uint32_t count) {
    const struct operand *to = &ctx->task->operands[ROLE_RESULTS];
    if (to->gpu)
        return backend_copy(to->gpu, operand_at(to, start), NULL, results, count * sizeof *results,
                            ctx->err);
    if (to->data) memcpy(operand_at(to, start), results, count * sizeof *results);
    return UNIQD_OK;
}

/* An enqueued job's epilogue does this on the device. */
static uniqd_status report(const struct step_context *ctx) {
    struct each *each = each_of(ctx);
    struct plan *plan = ctx->plan;
    if (is_enqueued(ctx) || !each->count) return plan_next_phase(plan);
    TRY(CALL_BACKEND(ctx, copy, each->outcomes, plan->outcomes,
                     each->count * sizeof *each->outcomes));
    struct result_form form = task_result_form(ctx->task);
    for (uint32_t start = 0; start < each->count; start += RESULTS_AT_ONCE) {
        uniqd_result results[RESULTS_AT_ONCE];
        const uint32_t count = MIN(each->count - start, RESULTS_AT_ONCE);
        struct float_mode mode;
        float_mode_enter(&mode);
        for (uint32_t i = 0; i < count; i++) {
            form.lengths_differ = lengths_differ(ctx->task->job, start + i);
            results[i] = report_array(&each->outcomes[start + i], start + i, form, &plan->total);
        }
        float_mode_leave(&mode);
        TRY(deliver(ctx, results, start, count));
    }
    return plan_next_phase(plan);
}

struct plan *each_plan(const struct task *task) {
    const uint32_t count = (uint32_t)task->job->input.length;
    struct each *each =
        malloc(sizeof *each +
               count * (sizeof *each->entries + sizeof *each->segments + sizeof *each->outcomes));
    if (!each) return NULL;
    *each = (struct each){.plan = {.phases = opening, .scratch_wanted = scratch_bytes(count)},
                          .count = count,
                          .entries = (struct entry *)(each + 1)};
    each->segments = (struct segment *)(each->entries + count);
    each->outcomes = (struct array_outcome *)(each->segments + count);
    return &each->plan;
}
