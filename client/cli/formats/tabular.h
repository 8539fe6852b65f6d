/* Text as arrays: a table's columns are a container, and bare numbers are one array. */
#pragma once

#include "client/cli/formats/opened.h"

uniqd_status tabular_open(struct opened *opened, struct input *input, uniqd_error *err);
