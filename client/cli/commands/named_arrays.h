/* The commands that store, fetch, list and remove named arrays. */
#pragma once

#include "client/cli/output/invocation.h"

uniqd_status run_put(struct invocation *call, uniqd_error *err);
uniqd_status run_get(struct invocation *call, uniqd_error *err);
uniqd_status run_ls(struct invocation *call, uniqd_error *err);
uniqd_status run_rm(struct invocation *call, uniqd_error *err);
