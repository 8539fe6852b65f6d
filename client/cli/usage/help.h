/* The help text, made from the tables of commands and options. */
#pragma once

#include "client/cli/commands/commands.h"

/* For one command, or for all when it is NULL. */
void help_print(const struct command *command);
