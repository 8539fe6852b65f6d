/* For the tests of a supervised daemon's GPUs. */
#pragma once

#include "tests/service/supervisor.h"

/* Skips the test and stops the daemon, if it was to find a real GPU and its status has none. */
bool skips_without_gpu(enum test_gpus gpus, const char *status);

/* The processes that have a context on GPU 0, as nvidia-smi counts them. */
unsigned count_contexts(void);

uint64_t count_on(struct wire *wire, uniqd_place on, uniqd_array array, const char *where);

/* A file from which the simulated GPU reads a number whenever it needs it. */
struct dial {
    struct path file;
    char setting[PATH_MAX + 32]; /* for the daemon's environment */
};

/* It starts at 0. */
const char *dial_open(struct dial *dial, const char *variable);
void dial_set(const struct dial *dial, unsigned number);

bool metrics_have(struct wire *wire, const char *line);
