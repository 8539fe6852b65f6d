/* Raw binary: numbers of one type, after a header that is skipped. */
#pragma once

#include "client/cli/formats/read_options.h"
#include "client/files/formats/reader.h"

/* One of our names, or NumPy's, with a byte order or none: f32, float32, >f4, >f32, M8[s]. */
bool raw_parse_dtype(const char *text, struct field *out);

uniqd_status raw_open(struct file_reader *reader, struct input *input, uniqd_error *err);
