#include "kernels/direct_zips.h"

#include "kernels/expr/lower.h"
#include "proto/util/error.h"

enum {
    COLUMN_ALIGNMENT = 16, /* that lets a reduction load vectors */
    MAX_RECORD_BYTES = 64,
};

static bool is_plain_pass(const struct task *task) {
    const uniqd_job *job = task->job;
    if (!task->length || task->has_text || job->min_length > 1 || job_has_rows(job) ||
        job_is_each(job) || operation_of(job)->lacks_predicate)
        return false;
    if (task->sink == SINK_COMPACT)
        return !(task->roles & ~(ROLE_BIT(INPUT) | ROLE_BIT(OUTPUT) | CARRY_ROLES));
    return (task->sink == SINK_COUNT || task->sink == SINK_FIRST) &&
           !(task->roles & ~(ROLE_BIT(INPUT) | ROLE_BIT(OTHER)));
}

struct group {
    char *data[GROUP_COLUMNS];
    uint8_t widths[GROUP_COLUMNS], offsets[GROUP_COLUMNS];
};

static bool set_column(struct group *group, uint32_t index, struct operand column, uint32_t offset,
                       const struct backend *backend) {
    group->data[index] = column.data;
    group->widths[index] = (uint8_t)column.size;
    group->offsets[index] = (uint8_t)offset;
    return column.gpu == backend && column.stride == column.size &&
           column.size <= sizeof(uint64_t) &&
           !((column.size | (uintptr_t)column.data) & (column.size - 1));
}

/* An array that is no zip is one column. False if some column does not suit a kernel. */
static bool find_group(const struct task *task, enum role role, const struct backend *backend,
                       struct group *out) {
    *out = (struct group){0};
    if (!task->operands[role].is_zip) return set_column(out, 0, task->operands[role], 0, backend);
    const uniqd_array *zip = job_array(task->job, role);
    if (zip->record->field_count > GROUP_COLUMNS || zip->record->size > MAX_RECORD_BYTES)
        return false;
    for (uint32_t i = 0; i < zip->record->field_count; i++) {
        const uniqd_field *field = &zip->record->fields[i];
        /* Bits, flags and text have children of another type. */
        if (field->count || zip->children[i].type != field->type ||
            !set_column(out, i, task_child(task, role, i), field->offset, backend))
            return false;
    }
    return true;
}

static bool add_group(struct slice_columns *columns, unsigned group, const struct task *task,
                      enum role read, enum role written, const struct backend *backend) {
    struct group from, to;
    if (!job_array(task->job, read)) return true;
    if (!find_group(task, read, backend, &from)) return false;
    const unsigned first = group * GROUP_COLUMNS;
    memcpy(columns->from + first, from.data, sizeof from.data);
    memcpy(columns->layout.widths + first, from.widths, sizeof from.widths);
    memcpy(columns->layout.offsets + first, from.offsets, sizeof from.offsets);
    if (!job_array(task->job, written)) return true;
    if (!find_group(task, written, backend, &to)) return false;
    memcpy(columns->to + first, to.data, sizeof to.data);
    columns->capacities[group] = task_writer(task, written).capacity;
    return task->operands[read].is_zip == task->operands[written].is_zip &&
           memcmp(from.widths, to.widths, sizeof to.widths) == 0 &&
           memcmp(from.offsets, to.offsets, sizeof to.offsets) == 0;
}

/* The carry counts, since a compaction's tiles hold it too. Each slice is aligned like the first.
 */
static uint64_t longest_step(const struct task *task, const struct backend *backend) {
    const uint64_t each = bytes_to_test(backend, &task->predicate, &task->operands[ROLE_INPUT],
                                        &task->operands[ROLE_OTHER]) +
                          task->operands[ROLE_CARRY].size;
    const uint64_t longest = MIN(backend->slice_bytes / each, MAX_STEP_LENGTH);
    return MAX(longest / COLUMN_ALIGNMENT, 1) * COLUMN_ALIGNMENT;
}

static uniqd_status prepare(const struct slice_columns *columns, bool compacts,
                            struct backend *backend, struct predicate *predicate,
                            uniqd_error *err) {
    uintptr_t addresses = compacts; /* which takes any alignment, so one kernel will do */
    for (unsigned i = 0; i < SLICE_COLUMNS; i++) addresses |= (uintptr_t)columns->from[i];
    const struct program_use use = {predicate->program, predicate->source,
                                    .alignment =
                                        addresses % COLUMN_ALIGNMENT ? 1 : COLUMN_ALIGNMENT,
                                    .compacts = compacts, .columns = columns->layout};
    return backend->ops->prepare(backend, &use, true, &predicate->kernel, err);
}

uniqd_status direct_zips_try(struct slice_columns *columns, struct task *task,
                             struct backend *backend, uniqd_error *err) {
    if (!backend->writes_aux || !backend->runs_programs || !is_plain_pass(task)) return UNIQD_OK;
    const bool compacts = task->sink == SINK_COMPACT;
    *columns = (struct slice_columns){0};
    if (!add_group(columns, 0, task, ROLE_INPUT, ROLE_OUTPUT, backend) ||
        !add_group(columns, 1, task, compacts ? ROLE_CARRY : ROLE_OTHER, ROLE_CARRIED, backend))
        return UNIQD_OK;
    const uint64_t step_length = longest_step(task, backend);
    /* A compaction's later slices need the count so far on the host. */
    if (compacts && backend->enqueues && step_length < task->length) return UNIQD_OK;

    struct predicate predicate = task->predicate;
    const bool is_precompiled = !predicate.program;
    if (is_precompiled) {
        TRY(lower_to_program(task->job, operation_of(task->job)->source, &predicate, err));
        predicate.negate = operation_of(task->job)->seeks_same;
    }
    const uniqd_status status = prepare(columns, compacts, backend, &predicate, err);
    if (status != UNIQD_OK) {
        if (!is_precompiled) return status;
        program_free(predicate.program);
        return status == UNIQD_E_UNAVAILABLE ? UNIQD_OK : status; /* packed, it needs no NVRTC */
    }
    task->backend = backend;
    task->predicate = predicate;
    task->columns = columns;
    task->step_length = step_length;
    return UNIQD_OK;
}
