/* For a terminal: the answers of the commands on the daemon and its named arrays. */
#pragma once

#include "client/cli/output/invocation.h"

void summarize_put(const struct invocation *call);
void summarize_get(const struct invocation *call);
void summarize_ls(const struct invocation *call);
void summarize_rm(const struct invocation *call);
void summarize_ps(const struct invocation *call);
void summarize_cancel(const struct invocation *call);
void summarize_status(const struct invocation *call);
void summarize_ping(const struct invocation *call);
void summarize_metrics(const struct invocation *call);
