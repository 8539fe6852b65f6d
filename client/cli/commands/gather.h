/* The columns of an answer that are copied from an input by the job's indices: text, nullable
 * values and whole rows. So no more of them are copied than are listed. */
#pragma once

#include "client/cli/output/invocation.h"

/* Fills each column that has a source. */
uniqd_status gather_columns(struct invocation *call, const uniqd_job *job, uniqd_error *err);
