/* The commands about the daemon itself and its jobs. */
#pragma once

#include "client/cli/output/invocation.h"

uniqd_status run_ps(struct invocation *call, uniqd_error *err);
uniqd_status run_cancel(struct invocation *call, uniqd_error *err);
uniqd_status run_status(struct invocation *call, uniqd_error *err);
uniqd_status run_ping(struct invocation *call, uniqd_error *err);
uniqd_status run_metrics(struct invocation *call, uniqd_error *err);

/* Adds the system daemon's address, if the search took the user's own in its place. */
void add_hidden_address(struct invocation *call);
