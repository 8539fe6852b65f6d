/* Running a command's job: its inputs in, its columns out, in no more memory than they need. */
#pragma once

#include "client/cli/commands/commands.h"

/* Gives the job the command's arrays, flattened in that order, and its rows. */
uniqd_status run_prepare(struct invocation *call, uniqd_job *job, enum order order,
                         uniqd_error *err);

/* Runs the job as it is. An output that fills up is no failure. */
uniqd_status run_job(struct invocation *call, const uniqd_job *job, uniqd_error *err);

/* Gives the job the answer's columns, with room for that many of what it keeps. */
uniqd_status run_attach_columns(struct answer *answer, uniqd_job *job, uint64_t room,
                                uniqd_error *err);

/* Runs a prepared job into the answer's columns, gathering no more than most. */
uniqd_status run_into_columns(struct invocation *call, uniqd_job *job, uint64_t most,
                              uniqd_error *err);

/* Whether only its named arrays keep the job in the daemon, and not the user's choice of place. */
bool run_can_leave_daemon(const struct invocation *call);
