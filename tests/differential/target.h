/* A back end under test, with its daemon and a client for each transport. */
#pragma once

#include "tests/differential/check.h"
#include "tests/support/daemon.h"
#include "tests/support/random.h"

struct test_backend {
    const char *name; /* for CK_RUN_CASE */
    uniqd_place on;
    enum test_gpus gpus;
    const char *isa;
    const char *program; /* NULL for the usual daemon */
};

static const struct test_backend test_backends[] = {
    {"caller", UNIQD_ON_CALLER, TEST_NO_GPU, NULL, NULL},
    {"portable", UNIQD_ON_CPU, TEST_NO_GPU, "portable", NULL},
    {"avx2", UNIQD_ON_CPU, TEST_NO_GPU, "avx2", NULL},
    {"avx512", UNIQD_ON_CPU, TEST_NO_GPU, "avx512", NULL},
    {"simulated", UNIQD_ON_GPU, TEST_SIMULATED_GPUS, NULL, NULL},
    {"gpu", UNIQD_ON_GPU, TEST_REAL_GPUS, NULL, NULL},
    {"small-card", UNIQD_ON_GPU, TEST_REAL_GPUS, NULL, "tests/uniqd-small-card"},
};

struct target {
    const struct test_backend *backend;
    struct test_daemon *uniqd;              /* NULL for the caller */
    uniqd_client *clients[TEST_TRANSPORTS]; /* the caller has only the first, which is embedded */
    unsigned transport_count;
    enum storage
        native_storage; /* where arrays need no copy; no later kind of storage is to be had */
    unsigned cases, failures;
};

/* slice_bytes is NULL for the default. Gives false, after a visible skip, if the machine lacks the
 * back end. */
bool target_open(struct target *target, const struct test_backend *backend,
                 const char *slice_bytes);

/* Fails the test if any case did. */
void target_close(struct target *target);

/* One more connection, which the caller closes. */
uniqd_client *target_connect(const struct target *target, enum test_transport transport);

bool target_offers(const struct target *target, enum test_transport transport,
                   enum storage storage);

/* Runs the case on the back end, with all its arrays in one kind of storage. */
void target_run(struct target *target, struct job_case *job_case, enum test_transport transport,
                enum storage storage);

/* Runs it on the daemon's CPU, with all its arrays in native storage. */
void target_run_on_cpu(struct target *target, struct job_case *job_case);

/* Runs it by any transport, with any mixture of storage, now and then on a GPU daemon's CPU. */
void target_run_randomized(struct target *target, struct job_case *job_case, struct rng *rng);
