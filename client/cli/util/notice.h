/* Telling the user what was guessed, skipped or converted. */
#pragma once

/* One line on standard error, made safe for a terminal. */
void notice(const char *format, ...) __attribute__((format(printf, 1, 2)));
