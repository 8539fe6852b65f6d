#include "kernels/enqueue.h"

#include "kernels/backend/float_mode.h"
#include "kernels/direct_zips.h"
#include "kernels/expr/range.h"
#include "kernels/passes/finish.h"
#include "kernels/plan/plan.h"
#include "kernels/step.h"
#include "kernels/whole_zips.h"
#include "proto/util/error.h"

/* False if no element of the type is equal to the value, as a comparison would round it. */
static bool bits_of_value(uniqd_type type, long double value, uint64_t *out) {
    const bool is_float = type_kind(type) == KIND_FLOAT;
    if (type_is_time(type) && (isnan(value) || value == UNIQD_NAT)) {
        *out = NAT_BITS;
        return true;
    }
    if (isnan(value)) {
        const uint64_t nan_above = type_facts_of(type)->nan_above;
        *out = nan_above | nan_above >> 1;
        return is_float;
    }
    const struct keys all = numbers_of(type), equal = keys_equal_to(type, value);
    if (equal.low > equal.high || equal.high < all.low || equal.low > all.high) return false;
    /* Both zeros equal 0, and every byte but 0 is true. */
    *out = bits_of_key(type, is_float && !signbit(value) ? equal.high : equal.low);
    return true;
}

static uniqd_status fill_bits(const uniqd_array *output, uniqd_scalar fill, const char *what,
                              uint64_t *out, uniqd_error *err) {
    if (!fill.kind) return UNIQD_OK;
    if ((unsigned)fill.kind > UNIQD_REAL)
        return error_set(err, UNIQD_E_INVALID, "%s is of the unknown kind %d", what, fill.kind);
    if (!output) return UNIQD_OK;
    struct float_mode mode;
    float_mode_enter(&mode);
    const long double value = exact_value(fill);
    const bool fits =
        output->record ? value == 0 : bits_of_value(type_part(output->type), value, out);
    float_mode_leave(&mode);
    if (fits) return UNIQD_OK;
    if (output->record)
        return error_set(err, UNIQD_E_INVALID, "%s must be 0 for records, not %.20Lg", what, value);
    return error_set(err, UNIQD_E_INVALID, "%s is %.20Lg, which %s cannot hold", what, value,
                     type_name(output->type));
}

static uniqd_status describe_padding(const struct task *task, const uniqd_device_result *result,
                                     struct epilogue *out, uniqd_error *err) {
    static const enum role roles[PADDINGS] = {ROLE_OUTPUT, ROLE_CARRIED, ROLE_COUNTS, ROLE_INDICES};
    const uniqd_job *job = task->job;
    out->has_whole_rows = job->whole_rows;
    out->pads = !result->skips_padding && (task->roles & COMPACTED_ROLES || job->whole_rows);
    out->capacity = UINT64_MAX;
    for (unsigned i = 0; i < PADDINGS; i++) {
        const struct writer to = task_writer(task, roles[i]);
        out->paddings[i] = (struct padding){to, roles[i] == ROLE_INDICES ? NO_ENTRY : 0};
        if (task->roles & job_kept_roles(job) & 1U << roles[i])
            out->capacity = MIN(out->capacity, to.capacity);
    }
    TRY(fill_bits(job_array(job, ROLE_OUTPUT), result->fill_value, "fill_value",
                  &out->paddings[0].bits, err));
    return fill_bits(job_array(job, ROLE_CARRIED), result->carried_fill_value, "carried_fill_value",
                     &out->paddings[1].bits, err);
}

/* Its count is known from the start, as a copy's is. Only bad offsets change what it wrote. */
static void describe_bincount(const struct task *task, struct epilogue *out) {
    out->counts_length = true;
    out->result.form.length = job_row_count(task->job) * task->job->bins;
    out->paddings[0] = (struct padding){task_writer(task, ROLE_COUNTS), NO_ENTRY};
}

static struct writer written_part(const struct task *task, enum role role) {
    struct writer writer = task_writer(task, role);
    writer.capacity = MIN(writer.capacity, job_min_capacity(task->job, role));
    return writer;
}

/* An output that is a zip takes an epilogue of its own, which pads each column with zeros. */
static uniqd_status pad_columns(const struct task *task, struct epilogue *epilogue,
                                uniqd_error *err) {
    _Static_assert((int)GROUP_COLUMNS <= PADDINGS, "an epilogue pads a group");
    const struct slice_columns *columns = task->columns;
    for (unsigned group = 0; group < COLUMN_GROUPS; group++) {
        if (!task->operands[group ? ROLE_CARRIED : ROLE_OUTPUT].is_zip) continue;
        epilogue->paddings[group].to.capacity = 0;
        struct epilogue own = {
            .result.form = epilogue->result.form, .pads = true, .capacity = UINT64_MAX};
        for (unsigned i = 0, at = group * GROUP_COLUMNS; i < GROUP_COLUMNS; i++, at++)
            if (columns->layout.widths[at])
                own.paddings[i].to = (struct writer){columns->to[at], columns->capacities[group],
                                                     columns->layout.widths[at]};
        TRY(task->backend->ops->finish(task->backend, &own, err));
    }
    return UNIQD_OK;
}

static uniqd_status finish(const struct task *task, struct epilogue *epilogue, uniqd_error *err) {
    if (task->columns && epilogue->pads) TRY(pad_columns(task, epilogue, err));
    if (task->plan) {
        epilogue->count = task->plan->count;
        epilogue->flags = task->plan->ranked;
        epilogue->rows = task->plan->rows;
        epilogue->has_bad_offsets = task->plan->has_bad_offsets;
        epilogue->arrays = task->plan->outcomes;
        epilogue->array_results = task->operands[ROLE_RESULTS].data;
    }
    epilogue->inverse = written_part(task, ROLE_INVERSE);
    epilogue->output_offsets = written_part(task, ROLE_OUTPUT_OFFSETS);
    epilogue->row_counts = written_part(task, ROLE_ROW_COUNTS);
    epilogue->row_indices = written_part(task, ROLE_ROW_INDICES);
    epilogue->row_equal = written_part(task, ROLE_ROW_EQUAL);
    return task->backend->ops->finish(task->backend, epilogue, err);
}

static uniqd_status enqueue(struct task *task, struct backend *backend,
                            const uniqd_device_result *result, uniqd_error *err) {
    struct epilogue epilogue = {
        .result = {task_result_form(task), result->count, result->index, result->found,
                   result->equal, result->max_abs, result->max_rel, result->max_abs_index,
                   result->max_rel_index, result->nans, result->finite, result->mean_abs,
                   result->rmse, result->rel_l2, result->cosine, result->input_rms,
                   result->other_rms, result->max_ulps},
        .counts_length = task->job->operation == UNIQD_OP_COPY};
    if (task->job->operation == UNIQD_OP_BINCOUNT) describe_bincount(task, &epilogue);
    if (!epilogue.counts_length) TRY(describe_padding(task, result, &epilogue, err));
    TRY(task_place(task, backend, err));
    bool has_result = false;
    while (task_has_step(task)) {
        struct step step;
        task_take_step(task, &step);
        has_result =
            step.kind == STEP_SLICE && task->next == task->length && !epilogue.counts_length;
        if (has_result) step.slice.result = &epilogue.result;
        TRY(step_run(&step, 0, &(struct staging){0}, err));
        task_merge(task, &step);
    }
    return has_result && !epilogue.pads ? UNIQD_OK : finish(task, &epilogue, err);
}

static uniqd_status enqueue_packed(struct task *task, struct backend *backend,
                                   const uniqd_device_result *result, uniqd_error *err) {
    struct whole_zips zips;
    const bool pads = !result->skips_padding && task->job->operation != UNIQD_OP_COPY;
    TRY(whole_zips_open(&zips, task, backend, !pads, err));
    uniqd_status status = enqueue(task, backend, result, err);
    if (status == UNIQD_OK) status = whole_zips_deliver(&zips, NULL, err);
    whole_zips_close(&zips, task);
    return status;
}

uniqd_status task_enqueue(struct task *task, struct backend *backend,
                          const uniqd_device_result *result, uniqd_error *err) {
    if (!task_has_zips(task)) return enqueue(task, backend, result, err);
    struct slice_columns columns;
    TRY(direct_zips_try(&columns, task, backend, err));
    const uniqd_status status =
        (task->columns ? enqueue : enqueue_packed)(task, backend, result, err);
    task->columns = NULL;
    return status;
}
