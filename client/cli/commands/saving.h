/* -o: saving an answer's columns, or a named array, in the format that the name asks for. */
#pragma once

#include "client/cli/output/invocation.h"

/* No job can use the arrays afterwards. */
uniqd_status save_in_format(const char *path, const struct saved *items, unsigned count,
                            uniqd_error *err);

/* Before the job: refuses a format that cannot hold the columns. */
uniqd_status saving_check(struct invocation *call, uniqd_error *err);
uniqd_status saving_run(struct invocation *call, uniqd_error *err);
