/* Saving arrays as the columns of a CSV file. */
#pragma once

#include "client/files/arrays/array.h"

/* Their first axes have one length, and number the rows. No job can use them afterwards. */
uniqd_status csv_save(const char *path, const struct saved *items, unsigned count,
                      uniqd_error *err);
