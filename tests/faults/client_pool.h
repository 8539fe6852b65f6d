/* Client processes that keep doing random jobs and puts, by every transport, and check each answer.
 * Their parent must not have used nng. */
#pragma once

#include <stdatomic.h>

#include "tests/faults/common.h"

enum { MAX_WORKERS = 16, POOL_STEPS = 40000 /* more than a local payload holds */ };

struct pool_worker {
    pid_t pid;
    enum test_transport transport;
    char name[24];                           /* of the array that it puts */
    _Atomic int32_t attempted, acknowledged; /* versions of that */
    _Atomic uint64_t jobs;                   /* that it has had right answers to */
};

struct client_pool_options {
    unsigned size;
    unsigned allowed_errors; /* the failures that a worker carries on after */
    uint64_t put_one_in, gpu_one_in;
    uint64_t reconnect_one_in; /* for every second worker; 0: never */
};

struct client_pool {
    struct client_pool_options options;
    const struct test_daemon *daemon;
    uint64_t spawned;
    _Atomic uint64_t target; /* each worker pauses once it has done so many jobs */
    atomic_bool should_stop;
    struct pool_worker workers[MAX_WORKERS];
};

/* The target starts as 0. */
struct client_pool *client_pool_start(const struct test_daemon *daemon,
                                      struct client_pool_options options);
/* After kill_child(). */
void client_pool_replace(struct client_pool *pool, struct pool_worker *worker);
/* Waits until the worker's jobs reach that number. */
void worker_await(const struct pool_worker *worker, uint64_t jobs);
/* Requires its name to hold a whole version: the last that was acknowledged, or a later one. */
void worker_expect_stored(const struct pool_worker *worker, uniqd_client *client);
void client_pool_stop(struct client_pool *pool);
