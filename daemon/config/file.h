/* The configuration file, in INI. */
#pragma once

#include "daemon/config/settings.h"

/* Applies the file to the options. A failure names its line, and leaves them half changed. A bad
 * line about one user or group is no failure: it is logged and counted, and lets nobody in. */
uniqd_status config_read(const char *path, struct options *options, uniqd_error *err);
