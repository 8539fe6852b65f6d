/* A file from which the simulated GPU reads a number whenever it needs it. */
#pragma once

#include "tests/support/harness.h"

struct dial {
    struct path file;
    char setting[PATH_MAX + 32]; /* for the daemon's environment */
};

/* It starts at 0. */
const char *dial_open(struct dial *dial, const char *variable);
void dial_set(const struct dial *dial, unsigned number);

/* For a daemon's environment. While its GPUs are paused, slices begin but do not end. */
const char *pausable_gpus(void);
void pause_gpus(void);
void resume_gpus(void);
