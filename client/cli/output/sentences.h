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
void tell_info(const struct invocation *call);
void tell_status(const struct invocation *call);
void tell_ping(const struct invocation *call);
