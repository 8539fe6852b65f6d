/* The CPU back end inside the calling process, which all its clients share. No lock is needed. */
#pragma once

#include "kernels/task.h"

/* UNIQD_THREADS, or 0 if it is unset. */
uniqd_status embedded_threads_setting(unsigned *out, uniqd_error *err);

/* Opened on first use, and kept for the life of the process. A forked child opens its own. */
uniqd_status embedded_backend(struct backend **out, uniqd_error *err);

/* Runs a valid job whose arrays have no handles. task is zeroed, or is already open for the job and
 * is the caller's to close. */
uniqd_status embedded_run(const uniqd_job *job, struct task *task, uniqd_result *out,
                          uniqd_error *err);

/* Writes a view's packed form, on as many threads as its size repays. For memory that the daemon
 * reads next, bypass_cache uses non-temporal stores where it can. */
uniqd_status embedded_pack(const uniqd_array *view, void *to, bool bypass_cache, uniqd_error *err);
