/* The help text, made from the tables of commands and options. */
#pragma once

#include "client/cli/commands/commands.h"

/* For one command, or for all when it is NULL. */
void help_print(const struct command *command);

/* What the man page shares with it. */

extern const struct help_texts {
    const char *purpose, *arrays, *expressions, *environment, *exit_status;
} help_texts;

struct phrase help_command_term(const struct command *command); /* put NAME A */
struct phrase help_option_term(enum option_id option);          /* --top N */
struct phrase help_summary(const struct command *command);      /* as a sentence */
