/* Gives back what was kept for speed once it has gone unused: staging buffers, cached copies, open
 * files. */
#pragma once

#include "daemon/sched/job_table.h"

struct idle {
    struct users *users;
    struct devices *devices;
    const struct job_table *jobs;
    uv_timer_t timer; /* keeps no loop running */
};

/* Arms the timer, for any work that may leave those. The timer stops once none is left. */
void idle_watch(struct idle *idle);

/* How long a thing may go unused, and how often to look. */
uint64_t idle_period_ms(const struct limits *limits);
uint64_t idle_interval_ms(const struct limits *limits);
