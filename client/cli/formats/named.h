/* The arrays that the daemon keeps under a name, as a container, and storing one there. */
#pragma once

#include "client/files/formats/reader.h"

/* NAME or USER/NAME. */
uniqd_status named_open(uniqd_client *client, const char *name, struct input *input,
                        uniqd_error *err);

/* Adds an array to a put. An only member has the name "". */
uniqd_status named_write(uniqd_writer *writer, const char *name, struct array *array,
                         bool is_from_table, uniqd_error *err);
