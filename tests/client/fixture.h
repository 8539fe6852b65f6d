/* What the library's tests share: a daemon with one client, and an array with known answers. */
#pragma once

#include <uniqd.h>

#include "tests/support/daemon.h"

/* After the daemon's transports. */
enum { TRANSPORT_EMBEDDED = TEST_TRANSPORTS, ALL_TRANSPORTS };

struct client_fixture {
    struct test_daemon *daemon; /* NULL when embedded */
    uniqd_client *client;       /* its jobs run in the daemon, if there is one */
    uniqd_place place;          /* where they run */
};

/* The client asks for a GPU if the daemon has simulated ones. */
struct client_fixture fixture_with(int transport, struct test_daemon_options options);
struct client_fixture fixture_open(int transport);
/* The index past the transports is a daemon with simulated GPUs. */
enum { MACHINES = ALL_TRANSPORTS + 1 };
struct client_fixture open_machine(int machine);
void fixture_close(struct client_fixture fixture);
/* Skips the test and closes the fixture, if its daemon was to find a real GPU and has none. */
bool fixture_skips_without_gpu(struct client_fixture fixture, enum test_gpus gpus);

uniqd_client *connect_with(uniqd_options options);
#define OPTIONS(...) ((uniqd_options){.size = sizeof(uniqd_options), __VA_ARGS__})

/* Returns once it has stopped, so that whatever is sent next stays in flight. */
void freeze(const struct test_daemon *daemon);

/* The calls inside EXPECT() and MUST() pass &err. */
extern _Thread_local uniqd_error err;
void expect_status(uniqd_status got, uniqd_status want, const char *words, const char *call,
                   int line);
#define EXPECT(call, want, words) expect_status(call, want, words, #call, __LINE__)
#define MUST(call) EXPECT(call, UNIQD_OK, NULL)

/* Steps are the i32 values 0 0 0 0 1 1 1 1 2 ... A small array fits any payload; a large, none. */
enum { STEP = 4, SMALL = 1000, LARGE = 600000 };
/* Past the most that scratch holds, and no whole number of chunks. */
enum { HUGE = 4500000 };

uniqd_array host_steps(uint64_t length); /* the caller frees its data */
uniqd_array shared_steps(uniqd_client *client, uint64_t length);
uniqd_array resident_steps(uniqd_client *client, uint64_t length);

/* Requires the array's first elements to be i / step. */
void expect_steps(uniqd_array array, uint64_t length, uint64_t step);
/* Has the client count the runs of an array of steps, and gives where that ran. */
uniqd_place expect_runs(uniqd_client *client, uniqd_array steps);

uniqd_job count_runs(uniqd_array array);
uniqd_job unique_in_place(uniqd_array array);

/* A should_stop() whose context is an unsigned count. */
bool stop_at_the_third(void *times_asked);

uint64_t submit(uniqd_client *client, uniqd_job job);
/* Waits for the next job, and leaves its message in err. */
uniqd_completion collect(uniqd_client *client);
bool is_readable(int fd, int timeout_ms);
uniqd_report report_of(uniqd_client *client);
