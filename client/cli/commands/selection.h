/* Which of a container's members a command is about. */
#pragma once

#include "client/cli/output/invocation.h"

/* By --include and --exclude. */
bool member_is_chosen(const struct cli_args *args, const char *name);

/* Refuses a pattern of --include that matches nothing, and a choice of no member at all: either
 * would let a check pass for a mistyped name. */
uniqd_status selection_check(const struct invocation *call, uniqd_error *err);

/* Refuses any of these options, as being for one array. */
uniqd_status selection_refuse_options(const struct invocation *call, uint64_t options,
                                      uniqd_error *err);

/* The chosen members of A, which must be 1-D, as the fields of records. */
uniqd_status selection_load_rows(struct invocation *call, struct array *out, uniqd_error *err);
