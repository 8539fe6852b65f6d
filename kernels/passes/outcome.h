/* The outcomes of a job's parts merge in any order, and their total gives its result. */
#pragma once

#include "kernels/passes/error_stats.h"

HOST_DEVICE struct outcome no_outcome(void) {
    const struct outcome outcome = {0, NO_HIT, no_errors()};
    return outcome;
}

HOST_DEVICE void outcome_merge(struct outcome *total, const struct outcome *part) {
    total->count += part->count;
    total->first = lesser(total->first, part->first);
    errors_merge(&total->errors, &part->errors);
}

/* Tests the index, since a caller's floating-point mode may flush a tiny error to 0. */
HOST_DEVICE void outcome_report_errors(const struct outcome *total, uint64_t length,
                                       uniqd_result *out) {
    const struct error_stats *errors = &total->errors;
    out->max_abs = errors->absolute.index == NO_HIT ? 0 : errors->absolute.value;
    out->max_rel = errors->relative.index == NO_HIT ? 0 : errors->relative.value;
    out->max_abs_index = lesser(errors->absolute.index, length);
    out->max_rel_index = lesser(errors->relative.index, length);
    out->nans = errors->nans;
    sums_report(&errors->sums, out);
}

/* For a slice that starts at that index. */
HOST_DEVICE void outcome_add_summary(struct outcome *total, const struct summary *part,
                                     enum sink sink, uint64_t start) {
    total->count += part->count;
    if (part->first != NO_HIT) total->first = lesser(total->first, start + part->first);
    if (sink != SINK_ERRORS) return;
    struct error_stats errors = part->errors;
    if (errors.absolute.index != NO_HIT) errors.absolute.index += start;
    if (errors.relative.index != NO_HIT) errors.relative.index += start;
    errors_merge(&total->errors, &errors);
}

/* Sets the fields that the operation has, in a result that starts as zero. */
HOST_DEVICE void outcome_report(const struct outcome *total, const struct result_form *form,
                                uniqd_result *out) {
    const bool has_hit = total->first != NO_HIT, differs = has_hit || form->lengths_differ;
    if (form->sink != SINK_FIRST) out->count = total->count;
    if (form->is_pair) out->equal = !differs;
    if ((form->sink == SINK_FIRST || form->is_pair) && !form->omits_index) {
        out->found = differs;
        out->index = has_hit ? total->first - form->seeks_same : form->length;
    }
    if (form->sink == SINK_ERRORS) outcome_report_errors(total, form->length, out);
}

HOST_DEVICE void write_result(const uniqd_result *result, const struct result_writer *to) {
    if (to->count) *to->count = (int64_t)result->count;
    if (to->index) *to->index = (int64_t)result->index;
    if (to->found) *to->found = result->found;
    if (to->equal) *to->equal = result->equal;
    if (to->max_abs) *to->max_abs = result->max_abs;
    if (to->max_rel) *to->max_rel = result->max_rel;
    if (to->max_abs_index) *to->max_abs_index = (int64_t)result->max_abs_index;
    if (to->max_rel_index) *to->max_rel_index = (int64_t)result->max_rel_index;
    if (to->nans) *to->nans = (int64_t)result->nans;
    if (to->finite) *to->finite = (int64_t)result->finite;
    if (to->mean_abs) *to->mean_abs = result->mean_abs;
    if (to->rmse) *to->rmse = result->rmse;
    if (to->rel_l2) *to->rel_l2 = result->rel_l2;
    if (to->cosine) *to->cosine = result->cosine;
    if (to->input_rms) *to->input_rms = result->input_rms;
    if (to->other_rms) *to->other_rms = result->other_rms;
    if (to->max_ulps) *to->max_ulps = result->max_ulps;
}

HOST_DEVICE void outcome_write_result(const struct outcome *total, const struct result_writer *to) {
    uniqd_result result = {0};
    outcome_report(total, &to->form, &result);
    write_result(&result, to);
}
