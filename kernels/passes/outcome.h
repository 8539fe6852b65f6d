/* The outcomes of the parts of a pass merge in any order. */
#pragma once

#include "kernels/backend/pass.h"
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
}

/* For a slice that starts at that index. */
HOST_DEVICE void outcome_add_summary(struct outcome *total, const struct summary *part,
                                     enum sink sink, uint64_t start) {
    total->count += part->count;
    if (part->first != NO_HIT) total->first = lesser(total->first, start + part->first);
    if (sink != SINK_ERRORS || !part->count) return;
    struct error_stats errors = part->errors;
    if (errors.absolute.index != NO_HIT) errors.absolute.index += start;
    if (errors.relative.index != NO_HIT) errors.relative.index += start;
    errors_merge(&total->errors, &errors);
}
