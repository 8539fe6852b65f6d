/* Temporary folders, and the folder that this program is in. */
#pragma once

#include <limits.h>
#include <uniqd/types.h>

enum { FOLDER_BYTES = 80 }; /* short enough for a socket's address */

/* Within $TMPDIR. Leaves the path empty if it fails. */
uniqd_status folder_make(char path[FOLDER_BYTES], uniqd_error *err);

/* With all that is in it. Accepts an empty path. */
void folder_remove(const char *path);

/* The path of a file beside this program. */
uniqd_status sibling_path(const char *name, char path[PATH_MAX], uniqd_error *err);
