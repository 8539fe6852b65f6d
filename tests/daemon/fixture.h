/* A daemon with simulated GPUs, and a canary: a process that keeps asking by every transport, and
 * fails the test if it ever gets a wrong answer or none. */
#pragma once

#include <unistd.h>

#include "tests/daemon/rpc.h"
#include "tests/support/dial.h"

/* A slice has 4096 elements and takes 2 ms on a GPU, so jobs last as long as a test needs. */
#define SLOW_DAEMON                                                                                \
    .gpus = TEST_SIMULATED_GPUS, .arguments = {"--slice-bytes", "4096"},                           \
    .environment = {"UNIQD_SIMULATED_DELAY_US=2000", pausable_gpus()}
enum { SLOW_SLICE_BYTES = 4096 };

/* The daemon of the running test. */
extern struct test_daemon *fixture;

/* Checked fixtures. Closing also requires that every array and descriptor has been given back. */
void fixture_open(void);
void fixture_open_slow(void);
void fixture_close(void);

/* For a test that add_for_both_gpus() added: starts a daemon with no canary, and connects. The
 * arguments are those of --gpus and of --limit. With no GPU it skips, and gives false. */
#define OPEN_ON_GPU(wire, gpu_list, ...)                                                           \
    open_on_gpu(wire, (struct test_daemon_options){                                                \
                          .gpus = _i, .arguments = {"--gpus", gpu_list, "--limit", __VA_ARGS__}})
bool open_on_gpu(struct wire *wire, struct test_daemon_options options);
void close_and_stop(struct wire *wire);

/* On a slow daemon: a search of new GPU memory that outlasts any test. */
uniqd_job endless_job(struct wire *wire);

/* Pauses the GPUs, sends the job, and returns once its first slice has begun. */
uint64_t begin_paused(struct wire *wire, uniqd_job job);

/* In-place work: byte i is i / 2, so unique leaves byte i as i in the first half. */
void fill_with_pairs(const struct shared *shared);
/* Sends unique for them to a GPU, and returns once it has begun to write. */
uint64_t begin_in_place(struct wire *wire, const struct shared *shared);
void expect_pairs_merged(const struct shared *shared, struct reply reply);

/* For a prepared daemon: it must exit with a failure, and log these words. */
void expect_refusal_to_start(struct test_daemon *uniqd, const char *words);

/* A case whose tests each have a fixture. */
TCase *fixture_case(Suite *suite, const char *name, void (*open)(void));

#define add_for_each_transport(tcase, test) tcase_add_loop_test(tcase, test, 0, TEST_TRANSPORTS)
#define add_for_nng(tcase, test) tcase_add_loop_test(tcase, test, TEST_IPC, TEST_TRANSPORTS)
#define add_for_both_gpus(simulated, real, test)                                                   \
    (tcase_add_loop_test(simulated, test, TEST_SIMULATED_GPUS, TEST_SIMULATED_GPUS + 1),           \
     tcase_add_loop_test(real, test, TEST_REAL_GPUS, TEST_REAL_GPUS + 1))
