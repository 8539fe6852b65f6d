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
