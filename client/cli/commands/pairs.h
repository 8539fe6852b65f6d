/* equal and diff on two containers: their members are paired by name. */
#pragma once

#include "client/cli/output/invocation.h"

uniqd_status compare_members(struct invocation *call, uniqd_error *err);
