/* The commands that answer for each member of a container, in a table with a line for each. */
#pragma once

#include "client/cli/output/invocation.h"

uniqd_status count_members(struct invocation *call, uniqd_error *err);   /* count and distinct */
uniqd_status compare_members(struct invocation *call, uniqd_error *err); /* equal and diff */
