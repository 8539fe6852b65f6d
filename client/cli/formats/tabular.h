/* Text as arrays: a table's columns are a container, and bare numbers are one array. */
#pragma once

#include "client/cli/formats/read_options.h"
#include "client/files/formats/reader.h"

uniqd_status tabular_open(struct file_reader *reader, struct input *input, uniqd_error *err);
