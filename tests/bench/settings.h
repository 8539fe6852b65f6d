/* What the command line says about how to measure. */
#pragma once

#include <uniqd/types.h>

/* For a row to skip. No call that the benchmark leaves to fail gives this status. */
#define CANNOT_RUN_HERE UNIQD_E_AGAIN

/* A job that hangs costs its own row and no more. */
enum { JOB_TIMEOUT_US = 20 * 1000 * 1000 };

struct settings {
    const char *address; /* of a running daemon's local socket; NULL starts a private one */
    const char *daemon;  /* the private one's program; may be NULL */
    uint64_t large_bytes;
    uint64_t seed;
    unsigned repetitions; /* 0: by time */
    bool no_python;
};
