/* The commands about the daemon itself, its named arrays and its jobs. */
#pragma once

#include "client/cli/output/invocation.h"

uniqd_status run_put(struct invocation *call, uniqd_error *err);
uniqd_status run_get(struct invocation *call, uniqd_error *err);
uniqd_status run_ls(struct invocation *call, uniqd_error *err);
uniqd_status run_rm(struct invocation *call, uniqd_error *err);

uniqd_status run_ps(struct invocation *call, uniqd_error *err);
uniqd_status run_cancel(struct invocation *call, uniqd_error *err);
uniqd_status run_status(struct invocation *call, uniqd_error *err);
uniqd_status run_ping(struct invocation *call, uniqd_error *err);
uniqd_status run_metrics(struct invocation *call, uniqd_error *err);
