/* The configuration file. */
#pragma once

#include "daemon/options.h"

/* Applies the file to the options. A failure names its line, and leaves them half changed. */
uniqd_status config_read(const char *path, struct options *options, uniqd_error *err);
