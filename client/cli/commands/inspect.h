/* The commands that describe a file or the daemon, and run no job. */
#pragma once

#include "client/cli/commands/commands.h"

uniqd_status run_info(struct invocation *call, uniqd_error *err);
uniqd_status run_status(struct invocation *call, uniqd_error *err);
uniqd_status run_ping(struct invocation *call, uniqd_error *err);
