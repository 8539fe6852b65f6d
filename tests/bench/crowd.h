/* Processes that are forked to work at once, each with a client or a CUDA context of its own. */
#pragma once

#include <uniqd/types.h>

enum { MAX_CROWD = 16, MAX_CROWD_FIGURES = 64 };

/* One process's place, in memory that they all map. */
struct seat {
    struct crowd *crowd;
    unsigned number;
    double figures[MAX_CROWD_FIGURES]; /* what it found */
    uniqd_error error;
};

typedef uniqd_status crowd_work(struct seat *seat, const void *context, uniqd_error *err);

/* Returns once all have ended, with their seats copied out, or with the first failure. */
uniqd_status crowd_run(unsigned size, crowd_work *work, const void *context, struct seat *out,
                       uniqd_error *err);

/* Waits for the others, without sleeping once they are near. */
void crowd_meet(struct seat *seat);
