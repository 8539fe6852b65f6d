/* Binding the dates in an expression to the units of its times, which the library does not know. */
#pragma once

#include "client/cli/output/invocation.h"

/* For unified inputs. Sets call->expression to --where or --same with each date replaced by a
 * number. Refuses text where a number is needed, and mixed units of time. */
uniqd_status expression_bind(struct invocation *call, uniqd_error *err);

/* Whether it selects a field by name. False if it does not parse, which binding reports. */
bool expression_names_field(const char *text);
