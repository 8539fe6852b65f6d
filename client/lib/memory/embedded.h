/* The CPU back end inside the calling process, which all its clients share. No lock is needed. */
#pragma once

#include "kernels/task.h"

/* UNIQD_THREADS, or 0 if it is unset. */
uniqd_status embedded_threads_setting(unsigned *out, uniqd_error *err);

/* Opened on first use, and kept for the life of the process. */
uniqd_status embedded_backend(struct backend **out, uniqd_error *err);

/* A forked child has none of the back end's threads. */
void embedded_after_fork(void);

/* Runs a valid job whose arrays have no handles. opened is zeroed, or a task that is open for the
 * job already and that the caller closes. */
uniqd_status embedded_run(const uniqd_job *job, struct task *opened, uniqd_result *out,
                          uniqd_error *err);
