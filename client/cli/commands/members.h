/* The commands that answer for each member of a container, in a table with a line for each. */
#pragma once

#include "client/cli/commands/commands.h"

uniqd_status survey_members(struct invocation *call, uniqd_error *err);  /* count and distinct */
uniqd_status compare_members(struct invocation *call, uniqd_error *err); /* equal and diff */
