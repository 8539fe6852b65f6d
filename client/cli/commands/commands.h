/* The table of commands. */
#pragma once

#include "client/cli/usage/options.h"

/* Ends with a row that has no name. */
extern const struct command commands[];
