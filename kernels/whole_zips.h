/* An enqueued job cannot stage its zips in chunks, since the host never learns a count. It runs on
 * packed copies of them instead. */
#pragma once

#include "kernels/plan/staging.h"

struct whole_zips {
    struct task zipped; /* the task as it was */
    uniqd_job packed;
    struct writer copies[ROLE_COUNT];
};

/* Makes an unplaced task one on the copies. Unless the job `pads`, its outputs' copies start with
 * their contents. Close it even if this fails. */
uniqd_status whole_zips_open(struct whole_zips *zips, struct task *task, struct backend *backend,
                             bool pads, uniqd_error *err);
uniqd_status whole_zips_deliver(const struct whole_zips *zips, uniqd_error *err);
void whole_zips_close(struct whole_zips *zips, struct task *task);
