/* One line on a terminal's standard error, once work has gone on for long enough to wonder. */
#pragma once

#include <stdint.h>

/* Nothing is drawn outside these two. Stopping wipes the line. */
void progress_start(void);
void progress_stop(void);

/* Names the next piece of work, such as "reading" and a file. Its total is 0 if that is unknown. */
void progress_begin(const char *doing, const char *name, uint64_t total);
/* From any thread. */
void progress_add(uint64_t done);

/* Which of a container's members the work is on, from 0. */
void progress_at_member(unsigned index, unsigned count);
