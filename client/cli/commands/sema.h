/* Type checking, and lowering text and times to the numbers that a job works on. */
#pragma once

#include "client/cli/output/invocation.h"

/* Unifies the inputs' dictionaries and units, sets call->predicate or call->expression, and
 * refuses arithmetic on dictionary codes. */
uniqd_status sema_check(struct invocation *call, uniqd_error *err);

/* "numbers", "text", "datetimes" or "timedeltas": only fields of one kind can be compared. */
const char *field_kind_name(const struct field *field);
