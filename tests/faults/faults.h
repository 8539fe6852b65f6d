/* What the fault tests share beyond their chores. */
#pragma once

#include <sys/resource.h>

#include "tests/faults/chores.h"

/* What a call may give while the daemon dies and comes back. */
#define WHILE_AWAY (MAY_BE(LOST) | MAY_BE(UNAVAILABLE) | MAY_BE(STALE))
/* And while either side is short of something, for which the daemon may also hang up. */
#define WHEN_SHORT (MAY_BE(SYSTEM) | MAY_BE(LOST) | MAY_BE(UNAVAILABLE) | MAY_BE(HANDLE))

/* Starts a daemon on GPU 0, real or simulated. With no card it skips, and gives NULL. */
struct test_daemon *start_on_card(struct test_daemon_options options);

/* A copy of this process that dies with it. Fork before this one has used nng. */
pid_t fork_child(void);
void kill_child(pid_t child);
void expect_clean_exit(pid_t child);
/* Zeroed, and shared with later children. */
void *shared_with_children(size_t bytes);

/* Sets the soft limit, and gives the hard one. */
rlim_t limit_descriptors(pid_t process, rlim_t count);
/* Raises this process's limit, or skips. */
bool have_descriptors(rlim_t count);

struct vitals {
    uint64_t descriptors, mappings, own_bytes, cpu_us;
};

struct vitals vitals_of(pid_t process);
size_t count_paths(const char *pattern);

/* Waits for a spell in which the daemon does not spin. */
void expect_rest(const struct test_daemon *daemon);

/* Waits until the daemon holds nothing for anybody, named arrays apart. */
void expect_all_given_back(const struct test_daemon *daemon);

/* Each file of tests adds its cases; the first three also to the case for a real card. */
void add_sticky_tests(Suite *suite, TCase *real);
void add_hog_tests(Suite *suite, TCase *real);
void add_scribble_tests(Suite *suite, TCase *real);
void add_kill_tests(Suite *suite);
void add_disk_tests(Suite *suite);
void add_allocation_tests(Suite *suite);
void add_descriptor_tests(Suite *suite);
void add_endurance_tests(Suite *suite);
void add_limit_tests(Suite *suite);
