/* Checking a question against the types of its arrays, and putting it in the library's terms. */
#pragma once

#include "client/cli/output/invocation.h"

/* After operands_pair(), if there are two. Sets call->predicate or call->expression. */
uniqd_status sema_check(struct invocation *call, uniqd_error *err);

/* After a search for --value that found nothing: why, if it looks as if numbers were meant to be
 * compared with text; else "". */
const char *sema_explain_miss(const struct invocation *call);
