/* The daemon's log: one line for each event, on standard error, with a priority for the journal. */
#pragma once

#include <syslog.h>

/* Any thread may log. Bytes other than printable ASCII are escaped, so no argument can forge a line
 * or steer a terminal. Each format is rate-limited by itself, so a flood hides no other event. */
void log_at(int priority, const char *format, ...) __attribute__((format(printf, 2, 3)));

#define log_line(...) log_at(LOG_INFO, __VA_ARGS__)
#define log_warning(...) log_at(LOG_WARNING, __VA_ARGS__)
#define log_error(...) log_at(LOG_ERR, __VA_ARGS__)

/* Reports the lines that were left out and not yet counted in the log. */
void log_flush(void);
