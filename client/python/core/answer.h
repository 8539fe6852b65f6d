/* A job's result as Python has it: a count, an index, a truth, or the fields of a Comparison. */
#pragma once

#include "client/python/core/job.h"

PyObject *answer_of(uniqd_operation operation, uint64_t length, const uniqd_result *result);
/* The same as new arrays with no axes, at which it points the job's device result. None for a
 * reduction by rows or a count of many arrays, whose answers are its outputs. */
PyObject *answer_on_device(struct job_args *args);

/* A dict from each number of a Comparison to its index among a uniqd_result's 64-bit words. */
PyObject *result_columns(void);

/* Borrowed; None for UNIQD_ON_AUTO. */
PyObject *place_text(uniqd_place place);

bool intern_places(void);
