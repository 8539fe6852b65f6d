/* The cached hash table of a named array that jobs use as a set.
 *
 * The first job to have a table fills it, as it would one of its own. Others share it once it is
 * full, and until then build their own.
 */
#pragma once

#include "daemon/sched/job.h"

/* After sources_bind(): gives the job's task a table, if one would serve and there is room. It
 * gives UNIQD_E_AGAIN once it has set the job waiting, and is then called again. */
uniqd_status named_set_bind(struct job *job);
void named_set_unbind(struct job *job);
