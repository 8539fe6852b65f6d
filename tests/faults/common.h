/* What the fault tests share beyond their workload. */
#pragma once

#include <sys/resource.h>

#include "tests/faults/workload.h"

/* What a call may give while the daemon dies and comes back. */
#define RESTART_ERRORS (MAY_BE(LOST) | MAY_BE(UNAVAILABLE) | MAY_BE(STALE))
/* And while either side is short of something, for which the daemon may also hang up. */
#define EXHAUSTION_ERRORS (MAY_BE(SYSTEM) | MAY_BE(LOST) | MAY_BE(UNAVAILABLE) | MAY_BE(HANDLE))

/* Starts a daemon on GPU 0, real or simulated. With no GPU it skips, and gives NULL. */
struct test_daemon *start_on_gpu(struct test_daemon_options options);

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

struct process_stats {
    uint64_t descriptors, mappings, own_bytes, cpu_us;
};

struct process_stats process_stats_of(pid_t process);
size_t count_paths(const char *pattern);

/* Waits for an interval in which the daemon does not spin. */
void expect_idle(const struct test_daemon *daemon);

/* Waits until the daemon holds nothing for anybody, named arrays and caches apart. */
void expect_all_given_back(const struct test_daemon *daemon);
