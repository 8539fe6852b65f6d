/* An expression on text and times, of which the library sees only the numbers that stand for them.
 */
#pragma once

#include "client/cli/commands/commands.h"

/* For settled inputs. Sets call->expression to that of --where or --same, with a number for each
 * date, and refuses one that would compute with codes or mix units of time. */
uniqd_status expression_bind(struct invocation *call, uniqd_error *err);

/* The error for a use of a field that holds codes. */
uniqd_status refuse_codes(const struct array *array, const struct field *field, const char *use,
                          uniqd_error *err);
