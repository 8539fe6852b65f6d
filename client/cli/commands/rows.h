/* --rows and --offsets: the rows that a job answers for, one by one. */
#pragma once

#include "client/cli/commands/commands.h"

/* Gives the job the rows that were asked for, if any. */
uniqd_status rows_set(struct invocation *call, uniqd_job *job, uniqd_error *err);

/* In the column of each row's index, puts -1 where the library gave the row's length. */
void rows_mark_misses(const struct invocation *call, const uniqd_job *job);
