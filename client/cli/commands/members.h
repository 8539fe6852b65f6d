/* count and distinct on a whole container: a line for each member. */
#pragma once

#include "client/cli/output/invocation.h"

uniqd_status count_members(struct invocation *call, uniqd_error *err);
