/* Codes that stand for elements which distinct cannot take as they are. */
#pragma once

#include "client/cli/output/invocation.h"

/* Fills call->keys if A has more columns than a record holds, or if whole rows are made of text or
 * nullable values. The keys are equal, and sort, as A's elements do. */
uniqd_status keys_prepare(struct invocation *call, const uniqd_job *distinct, uniqd_error *err);
