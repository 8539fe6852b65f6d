/* Saving a result to a file, whole or not at all. */
#pragma once

#include "client/cli/output/answer.h"

/* Refuses a name whose ending is that of no format we write. */
uniqd_status output_check_name(const char *path, uniqd_error *err);
/* Refuses a format that cannot hold the answer's columns. */
uniqd_status output_check_columns(const char *path, const struct answer *answer, uniqd_error *err);

uniqd_status output_save(const char *path, struct answer *answer, uniqd_error *err);
