/* The command-line parser. */
#pragma once

#include "client/cli/usage/options.h"

/* argv ends with NULL. After a failure out->command is the command, if one was recognised. */
uniqd_status args_parse(const struct command *commands, char *const *argv, struct cli_args *out,
                        uniqd_error *err);
