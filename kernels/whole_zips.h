/* Running a job on packed copies of its zips, in place of staging them in chunks with a wait for
 * each. An enqueued job must, since the host never learns a count. */
#pragma once

#include "kernels/plan/staging.h"

struct whole_zips {
    struct task zipped; /* the task as it was */
    uniqd_job packed;
    struct writer copies[ROLE_COUNT];
};

/* For a job that waits, with zips and on a GPU: whether that is possible, and saves time. */
bool suits_whole_zips(const struct task *task, const struct backend *backend);

/* Makes an unplaced task one on the copies. With `keeps_outputs`, theirs start with their contents.
 * A failure leaves the task as it was, and nothing to close. */
uniqd_status whole_zips_open(struct whole_zips *zips, struct task *task, struct backend *backend,
                             bool keeps_outputs, uniqd_error *err);
/* What the result says was written or, with NULL, all. */
uniqd_status whole_zips_deliver(const struct whole_zips *zips, const uniqd_result *result,
                                uniqd_error *err);
void whole_zips_close(struct whole_zips *zips, struct task *task);
