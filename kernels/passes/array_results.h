/* The results of a job over many arrays: one for each, and their total. C and CUDA. */
#pragma once

#include "kernels/backend/segments.h"
#include "kernels/passes/outcome.h"

/* Gives the array's result, and adds it to the total, whose indices are the numbers of arrays. */
HOST_DEVICE uniqd_result report_array(const struct array_outcome *array, uint32_t number,
                                      struct result_form form, struct outcome *total) {
    uniqd_result result = {0};
    struct outcome part = array->outcome;
    form.length = array->length;
    outcome_report(&part, &form, &result);
    if (part.first != NO_HIT || form.lengths_differ) part.first = number;
    if (part.errors.absolute.index != NO_HIT) part.errors.absolute.index = number;
    if (part.errors.relative.index != NO_HIT) part.errors.relative.index = number;
    outcome_merge(total, &part);
    return result;
}
