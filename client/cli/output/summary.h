/* For a terminal: the answer about an array, in English. */
#pragma once

#include "client/cli/output/invocation.h"

void summarize_count(const struct invocation *call);
void summarize_find(const struct invocation *call);
void summarize_equal(const struct invocation *call);
void summarize_diff(const struct invocation *call);
void summarize_adjacent_find(const struct invocation *call);
void summarize_unique(const struct invocation *call);
void summarize_distinct(const struct invocation *call);
void summarize_bincount(const struct invocation *call);
void summarize_info(const struct invocation *call);
