/* The help text, made from the tables of commands and options. */
#pragma once

#include "client/cli/usage/options.h"

void help_print(const struct command *commands);
void help_print_command(const struct command *command);

/* What the man page shares with it. */

extern const struct help_texts {
    const char *purpose, *arrays, *expressions, *environment, *exit_status;
} help_texts;

struct short_text help_command_term(const struct command *command); /* put NAME A */
struct short_text help_option_term(enum option_id option);          /* --top N */
struct short_text help_summary(const struct command *command);      /* as a sentence */
