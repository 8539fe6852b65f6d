/* The outcomes of the parts of a pass merge in any order. */
#pragma once

#include "kernels/everywhere.h"
#include "kernels/pass.h"
#include "kernels/slice.h"

EVERYWHERE struct outcome no_outcome(void) {
    const struct outcome outcome = {0, NO_HIT, {{-1, NO_HIT}, {-1, NO_HIT}, 0}};
    return outcome;
}

EVERYWHERE void raise_peak(struct peak *peak, double size, uint64_t index) {
    if (size < peak->size || (size == peak->size && index > peak->index)) return;
    peak->size = size;
    peak->index = index;
}

EVERYWHERE void outcome_merge(struct outcome *total, const struct outcome *part) {
    total->count += part->count;
    total->first = lesser(total->first, part->first);
    raise_peak(&total->errors.absolute, part->errors.absolute.size, part->errors.absolute.index);
    raise_peak(&total->errors.relative, part->errors.relative.size, part->errors.relative.index);
    total->errors.nans += part->errors.nans;
}
