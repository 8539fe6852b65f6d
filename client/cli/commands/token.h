/* uniqctl token add and revoke. */
#pragma once

#include "client/cli/output/invocation.h"

uniqd_status run_token(struct invocation *call, uniqd_error *err);
void summarize_token(const struct invocation *call);
