/* A progress line on standard error, shown on a terminal after half a second. */
#pragma once

/* Nothing is drawn outside these two. Stopping wipes the line. */
void progress_start(void);
void progress_stop(void);

/* Makes room for another line. */
void progress_wipe(void);

/* Which of a container's members the work is on, from 0. */
void progress_at_member(unsigned index, unsigned count);
