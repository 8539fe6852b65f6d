/* Opening what an argument names, whatever its format, as an array or a container. */
#pragma once

#include "client/cli/formats/read_options.h"
#include "client/files/formats/reader.h"

/* FILE, - or @NAME, perhaps followed by :SELECTOR; only @NAME needs the client. The input points
 * to a zeroed array and container. The caller releases both, in that order, also after a failure.
 */
uniqd_status input_open(const char *argument, const struct read_options *options,
                        uniqd_client *client, struct input *input, uniqd_error *err);

/* The same for a file that is open already. */
uniqd_status input_read(struct file_reader *reader, struct input *input, uniqd_error *err);

/* Replaces a container by its only member, or says how to name one. */
uniqd_status input_require_array(struct input *input, uniqd_error *err);

bool input_is_standard(const char *argument);
bool input_is_named(const char *argument);
