/* The epilogue of an enqueued job: its final outcome, its result and its padding. */
#pragma once

#include "kernels/backend/epilogue.h"
#include "kernels/passes/array_results.h"
#include "kernels/passes/ranks.h"

/* An entry that stands for nothing: -1 at any width. */
#define NO_ENTRY UINT64_MAX

/* From the back end's running total. */
HOST_DEVICE struct outcome final_outcome(const struct epilogue *epilogue, struct outcome total) {
    const struct result_form *form = &epilogue->result.form;
    if (epilogue->has_bad_offsets && *epilogue->has_bad_offsets) {
        total.count = BAD_OFFSETS;
    } else if (epilogue->counts_length) {
        total.count = form->length;
    } else if (epilogue->count) {
        total.count = *epilogue->count;
        if (total.count && (form->sink == SINK_FIRST || form->is_pair))
            total.first = next_flag(&epilogue->flags, 0);
    }
    return total;
}

HOST_DEVICE void write_final_result(const struct epilogue *epilogue, const struct outcome *final) {
    uniqd_result result = {0};
    if (final->count == BAD_OFFSETS) result.count = result.index = BAD_OFFSETS;
    else outcome_report(final, &epilogue->result.form, &result);
    if (epilogue->has_whole_rows && final->count != BAD_OFFSETS)
        result.index = row_start(&epilogue->rows, final->count);
    write_result(&result, &epilogue->result);
}

/* In this and the rest, a member of a group takes every group_size-th item from its rank on. */
HOST_DEVICE struct outcome report_arrays(const struct epilogue *epilogue, uint32_t rank,
                                         uint32_t group_size) {
    struct outcome total = no_outcome();
    for (uint32_t i = rank; i < epilogue->result.form.length; i += group_size) {
        const uniqd_result result =
            report_array(&epilogue->arrays[i], i, epilogue->result.form, &total);
        if (epilogue->array_results)
            copy_element(epilogue->array_results + i * sizeof result, (const char *)&result,
                         sizeof result);
    }
    return total;
}

HOST_DEVICE void fill_from(const struct writer *to, uint64_t start, uint64_t bits, uint64_t rank,
                           uint64_t group_size) {
    if (start >= to->capacity) return;
    const unsigned unit = unit_of(to->size);
    for (uint64_t at = start * to->size + rank * unit; at < to->capacity * to->size;
         at += group_size * unit)
        store_number(to->data + at, unit, to->size > unit && at & unit ? 0 : bits);
}

/* An inverse counts from the start of its row, whose flags lie where its elements do. */
HOST_DEVICE void cut_inverse(const struct epilogue *epilogue, uint64_t rank, uint64_t group_size) {
    const struct writer *inverse = &epilogue->inverse;
    struct row_cursor row = {0, 0, 0};
    const bool has_rows = epilogue->rows.count > 1 && !epilogue->has_whole_rows;
    uint64_t fitting = epilogue->capacity;
    for (uint64_t i = rank; i < inverse->capacity; i += group_size) {
        if (has_rows && row_seek(&epilogue->rows, &row, i))
            fitting = epilogue->capacity -
                      lesser(rank_of(&epilogue->flags, row.start), epilogue->capacity);
        char *entry = inverse->data + i * inverse->size;
        if (load_number(entry, inverse->size) >= fitting)
            store_number(entry, inverse->size, NO_ENTRY);
    }
}

HOST_DEVICE void pad_outputs(const struct epilogue *epilogue, uint64_t count, uint64_t rank,
                             uint64_t group_size) {
    const bool is_bad = count == BAD_OFFSETS;
    if (!is_bad && !epilogue->pads) return;
    const uint64_t kept = is_bad ? 0 : count;
    const uint64_t written =
        kept && epilogue->has_whole_rows ? row_start(&epilogue->rows, kept) : kept;
    for (unsigned i = 0; i < PADDINGS; i++)
        fill_from(&epilogue->paddings[i].to, i ? kept : written, epilogue->paddings[i].bits, rank,
                  group_size);
    if (!is_bad) {
        if (count > epilogue->capacity) cut_inverse(epilogue, rank, group_size);
        if (epilogue->has_whole_rows)
            fill_from(&epilogue->output_offsets, count + 1, written, rank, group_size);
        return;
    }
    fill_from(&epilogue->inverse, 0, NO_ENTRY, rank, group_size);
    fill_from(&epilogue->row_counts, 0, NO_ENTRY, rank, group_size);
    fill_from(&epilogue->row_indices, 0, NO_ENTRY, rank, group_size);
    fill_from(&epilogue->row_equal, 0, false, rank, group_size);
    fill_from(&epilogue->output_offsets, 0, 0, rank, group_size);
}
