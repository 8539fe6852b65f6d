/* For the tests of a supervised daemon's GPUs. */
#pragma once

#include "tests/service/supervisor.h"
#include "tests/support/dial.h"

/* Skips the test and stops the daemon, if it was to find a real GPU and its status has none. */
bool skips_without_gpu(enum test_gpus gpus, const char *status);

/* The processes that have a context on GPU 0, as nvidia-smi counts them. */
unsigned count_contexts(void);

uint64_t count_on(struct wire *wire, uniqd_place on, uniqd_array array, const char *where);

bool metrics_have(struct wire *wire, const char *line);
