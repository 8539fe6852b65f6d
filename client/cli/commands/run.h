/* Running a command's job: its inputs, its rows and its output columns. */
#pragma once

#include "client/cli/output/invocation.h"
#include "proto/util/base.h"

/* Of each input, the most that one job is given, where the work can be cut. */
#define WINDOW_BYTES (256 * MIB)

/* Gives the job the command's arrays, all but a set flattened in that order, and its rows. */
uniqd_status run_prepare(struct invocation *call, uniqd_job *job, enum order order,
                         uniqd_error *err);

/* Of a prepared job with rows. */
uint64_t run_row_start(const struct invocation *call, const uniqd_job *job, uint64_t row);
uint64_t run_row_length(const struct invocation *call, const uniqd_job *job, uint64_t row);

/* Runs the job as it is. An output that fills up is no failure. */
uniqd_status run_job(struct invocation *call, const uniqd_job *job, uniqd_error *err);

/* Makes the answer's columns the job's outputs, with that capacity for the compacted ones. */
uniqd_status run_attach_columns(struct answer *answer, uniqd_job *job, uint64_t capacity,
                                uniqd_error *err);

/* Runs a prepared job into the answer's columns, keeping at most `most` elements. */
uniqd_status run_into_columns(struct invocation *call, uniqd_job *job, uint64_t most,
                              uniqd_error *err);

/* Whether only its named arrays keep the job in the daemon, and not the user's choice of place. */
bool run_can_leave_daemon(const struct invocation *call);
