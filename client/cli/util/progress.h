/* A progress line on standard error, shown on a terminal after half a second. */
#pragma once

#include <stdint.h>

/* Nothing is drawn outside these two. Stopping wipes the line. */
void progress_start(void);
void progress_stop(void);

/* Names the next phase, such as "reading" and a file. total is 0 if unknown. */
void progress_begin(const char *doing, const char *name, uint64_t total);
/* From any thread. */
void progress_add(uint64_t done);

/* Which of a container's members the work is on, from 0. */
void progress_at_member(unsigned index, unsigned count);
