/* For a terminal: the answer about a container's members. */
#pragma once

#include "client/cli/output/invocation.h"

void summarize_member_counts(const struct invocation *call);
void summarize_member_values(const struct invocation *call);
void summarize_member_differences(const struct invocation *call);
void summarize_members(const struct invocation *call);
