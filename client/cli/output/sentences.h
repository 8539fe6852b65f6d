/* Each command's answer as a person at a terminal would like to read it. */
#pragma once

#include "client/cli/commands/commands.h"

void tell_count(const struct invocation *call);
void tell_find(const struct invocation *call);
void tell_equal(const struct invocation *call);
void tell_diff(const struct invocation *call);
void tell_adjacent_find(const struct invocation *call);
void tell_unique(const struct invocation *call);
void tell_distinct(const struct invocation *call);

void tell_member_counts(const struct invocation *call);
void tell_member_values(const struct invocation *call);
void tell_member_differences(const struct invocation *call);
void tell_members(const struct invocation *call);
void tell_put(const struct invocation *call);
void tell_get(const struct invocation *call);
void tell_ls(const struct invocation *call);
void tell_rm(const struct invocation *call);
void tell_ps(const struct invocation *call);
void tell_cancel(const struct invocation *call);
void tell_info(const struct invocation *call);
void tell_status(const struct invocation *call);
void tell_ping(const struct invocation *call);
void tell_metrics(const struct invocation *call);
