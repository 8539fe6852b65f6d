/* A back end under test, with its daemon and a client for each transport. */
#pragma once

#include "tests/differential/check.h"
#include "tests/differential/stream_check.h"
#include "tests/support/daemon.h"
#include "tests/support/random.h"

struct test_backend {
    const char *name; /* for CK_RUN_CASE */
    uniqd_place on;
    enum test_gpus gpus;
    const char *isa;
    const char *program;   /* NULL for the usual daemon */
    enum call_style style; /* in the stream place */
};

static const struct test_backend test_backends[] = {
    {"caller", UNIQD_ON_CALLER, .gpus = TEST_NO_GPU},
    {"portable", UNIQD_ON_CPU, .isa = "portable"},
    {"avx2", UNIQD_ON_CPU, .isa = "avx2"},
    {"avx512", UNIQD_ON_CPU, .isa = "avx512"},
    {"simulated", UNIQD_ON_GPU, .gpus = TEST_SIMULATED_GPUS},
    {"gpu", UNIQD_ON_GPU, .gpus = TEST_REAL_GPUS},
    {"small-card", UNIQD_ON_GPU, TEST_REAL_GPUS, .program = "tests/uniqd-small-card"},
    {"rtx-card", UNIQD_ON_GPU, TEST_REAL_GPUS, .program = "tests/uniqd-rtx-card"},
};

static const struct test_backend stream_backends[] = {
    {"simulated-stream", UNIQD_ON_STREAM, TEST_SIMULATED_GPUS, .style = BLOCKING},
    {"simulated-enqueued", UNIQD_ON_STREAM, TEST_SIMULATED_GPUS, .style = ENQUEUED},
    {"simulated-graph", UNIQD_ON_STREAM, TEST_SIMULATED_GPUS, .style = REPLAYED},
    {"stream", UNIQD_ON_STREAM, TEST_REAL_GPUS, .style = BLOCKING},
    {"enqueued", UNIQD_ON_STREAM, TEST_REAL_GPUS, .style = ENQUEUED},
    {"graph", UNIQD_ON_STREAM, TEST_REAL_GPUS, .style = REPLAYED},
};

struct target {
    const struct test_backend *backend;
    struct test_daemon *uniqd; /* NULL for the caller and the stream */
    struct stream_checker *in_stream;
    uniqd_client *clients[TEST_TRANSPORTS]; /* those two have only the first, which is embedded */
    unsigned transport_count;
    enum storage
        native_storage; /* where arrays need no copy; no later kind of storage is to be had */
    bool has_short_slices;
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
