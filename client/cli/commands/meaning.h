/* Making a job on numbers give the answer that is meant for text and times. */
#pragma once

#include "client/cli/commands/commands.h"

/* Brings the inputs to one dictionary or unit, sets call->test or call->expression, and refuses
 * what would compute with codes. */
uniqd_status meaning_settle(struct invocation *call, uniqd_error *err);

/* "numbers", "text", "datetimes" or "timedeltas": only fields of one kind can be compared. */
const char *meaning_kind(const struct field *field);
