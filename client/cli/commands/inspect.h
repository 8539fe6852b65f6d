/* info, which describes a file and runs no job. */
#pragma once

#include "client/cli/output/invocation.h"

uniqd_status run_info(struct invocation *call, uniqd_error *err);
uniqd_status list_members(struct invocation *call, uniqd_error *err);
