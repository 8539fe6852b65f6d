/* The daemon's settings: its defaults, then its configuration file, then its command line. */
#pragma once

#include "daemon/config/settings.h"

/* It can block, and serves one thread at a time. On success, end *out with options_free(). */
uniqd_status options_load(char **argv, struct options *out, uniqd_error *err);
void options_free(struct options *options);
void options_set_default_folders(struct options *options);

void options_print_help(void);
