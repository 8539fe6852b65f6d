/* A call's locks on its shared arrays: a job that writes one has it alone, wherever it runs.
 *
 * The daemon orders the jobs that it is sent, so those do not exclude one another here.
 */
#pragma once

#include "client/lib/job/call.h"

/* Waits for the locks that the call needs to run in the caller, or else in the daemon. With
 * may_follow, a call that would wait for a job in the daemon gets UNIQD_E_AGAIN instead: that
 * job's owner may be slow to read its answer, and the daemon can order the two. */
uniqd_status array_locks_take(struct call *call, bool in_caller, bool may_follow, uniqd_error *err);

/* Lets go of those on arrays that travel as copies, or of all. */
void array_locks_drop_copied(struct call *call);
void array_locks_drop(struct call *call);
