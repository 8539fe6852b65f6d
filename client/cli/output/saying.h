/* What the sentences of all commands are made with. */
#pragma once

#include "client/cli/commands/commands.h"

/* printf() for a part of a line, whose arguments may come from anywhere. */
__attribute__((format(printf, 1, 2))) void say(const char *format, ...);

/* Ends the first sentence, with where the job ran. */
void conclude(const struct invocation *call);

/* "are non-zero", "equals 7" */
void say_test(const struct invocation *call, bool singular);
