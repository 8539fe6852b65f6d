/* Turns what a job asks of its elements into a predicate on bits, the same for every back end. */
#pragma once

#include <uniqd/types.h>

#include "kernels/backend/slice.h"

/* For a valid job whose arrays have data. The predicate is a precompiled one where that can be: the
 * elements are packed, and a record among them is aligned to its size. Otherwise it has a program,
 * which the caller frees. A mistake in the job's expression is UNIQD_E_INVALID. */
uniqd_status lower_job(const uniqd_job *job, enum source source, struct predicate *out,
                       uniqd_error *err);

/* The same, but it always has a program. */
uniqd_status lower_to_program(const uniqd_job *job, enum source source, struct predicate *out,
                              uniqd_error *err);

struct predicate lower_predicate(uniqd_type type, uniqd_predicate predicate,
                                 uniqd_equality equality);

/* source is SOURCE_PAIR or SOURCE_NEIGHBOURS. */
struct predicate lower_difference(enum source source, uniqd_type type, uniqd_equality equality);
