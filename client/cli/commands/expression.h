/* Type-checking an expression on text and times, which the library sees only as numbers. */
#pragma once

#include "client/cli/output/invocation.h"

/* For unified inputs. Sets call->expression to --where or --same with each date replaced by a
 * number. Refuses arithmetic on dictionary codes, and mixed units of time. */
uniqd_status expression_bind(struct invocation *call, uniqd_error *err);

/* The error for a use of a field that holds codes. */
uniqd_status refuse_codes(const struct array *array, const struct field *field, const char *use,
                          uniqd_error *err);
