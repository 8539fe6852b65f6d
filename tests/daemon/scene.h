/* A daemon with simulated GPUs, and a bystander: a process that keeps asking by every way in, and
 * fails the test if it ever gets a wrong answer or none. */
#pragma once

#include <unistd.h>

#include "tests/daemon/ask.h"

/* A slice has 4096 elements and takes 2 ms on a GPU, so jobs last as long as a test needs. */
#define SLOW_DAEMON                                                                                \
    .gpus = TEST_SIMULATED_GPUS, .arguments = {"--slice-bytes", "4096"},                           \
    .environment = {"UNIQD_SIMULATED_DELAY_US=2000"}
enum { SLOW_SLICE_BYTES = 4096 };

/* The daemon of the running test. */
extern struct test_daemon *scene;

/* Checked fixtures. Closing also requires that every array and descriptor has been given back. */
void scene_open(void);
void scene_open_slow(void);
void scene_close(void);

/* For a test that add_for_both_gpus() added: starts a daemon with no bystander, and connects. The
 * arguments are those of --gpus and of --limit. With no card it skips, and gives false. */
#define OPEN_CARD(wire, cards, ...)                                                                \
    open_card(wire, (struct test_daemon_options){                                                  \
                        .gpus = _i, .arguments = {"--gpus", cards, "--limit", __VA_ARGS__}})
bool open_card(struct wire *wire, struct test_daemon_options options);
void close_card(struct wire *wire);

/* On a slow daemon: a search of new GPU memory that outlasts any test. */
uniqd_job endless_job(struct wire *wire);

/* In-place work: byte i is i / 2, so unique leaves byte i as i in the first half. */
void fill_with_pairs(const struct shared *shared);
/* Sends unique for them to a GPU, and returns once it has begun to write. */
uint64_t begin_in_place(struct wire *wire, const struct shared *shared, uint64_t timeout_us);
void expect_pairs_merged(const struct shared *shared, struct reply reply);

/* For a prepared daemon: it must exit with a failure, and log these words. */
void expect_refusal_to_start(struct test_daemon *uniqd, const char *words);

/* Each file of tests adds its cases. */
void add_frame_tests(Suite *suite);
void add_handle_tests(Suite *suite);
void add_import_tests(Suite *suite);
void add_mailbox_tests(Suite *suite);
void add_memory_tests(Suite *suite);
void add_queue_tests(Suite *suite);
void add_program_tests(Suite *suite);
void add_peer_tests(Suite *suite);
void add_lifetime_tests(Suite *suite);
void add_token_tests(Suite *suite);
void add_quota_tests(Suite *suite);
void add_named_tests(Suite *suite);
void add_named_cost_tests(Suite *suite);
void add_root_tests(Suite *suite);
void add_throttle_tests(Suite *suite);
/* These add to the case for a real card too. */
void add_card_tests(Suite *suite, TCase *real);
void add_crowd_tests(Suite *suite, TCase *real);
void add_user_tests(Suite *suite, TCase *real);

/* A case whose tests each have a scene. */
TCase *scene_case(Suite *suite, const char *name, void (*open)(void));

#define add_for_each_way(tcase, test) tcase_add_loop_test(tcase, test, 0, TEST_WAYS)
#define add_for_nng(tcase, test) tcase_add_loop_test(tcase, test, TEST_IPC, TEST_WAYS)
#define add_for_both_gpus(simulated, real, test)                                                   \
    (tcase_add_loop_test(simulated, test, TEST_SIMULATED_GPUS, TEST_SIMULATED_GPUS + 1),           \
     tcase_add_loop_test(real, test, TEST_REAL_GPUS, TEST_REAL_GPUS + 1))
