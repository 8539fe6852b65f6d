/* The daemon's log: one line for each event, on standard error. */
#pragma once

/* Control characters in the text are replaced, so no argument can forge a line. */
void log_line(const char *format, ...) __attribute__((format(printf, 1, 2)));
