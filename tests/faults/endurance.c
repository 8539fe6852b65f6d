/* Many mixed jobs through one daemon, whose memory and descriptors must stay flat, as must those of
 * its clients. Both are measured while the clients are connected, so that closing hides nothing. */
#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

#include "tests/faults/cases.h"
#include "tests/faults/client_pool.h"

enum { WARM_UP_PART = 5, SLACK_DESCRIPTORS = 4, SLACK_MAPPINGS = 128, SLACK_BYTES = 8 * MIB };

/* Sanitizers keep freed memory, and find leaks by themselves. */
#if defined(__SANITIZE_ADDRESS__) || defined(__SANITIZE_THREAD__)
static const bool frees_at_once = false;
#else
static const bool frees_at_once = true;
#endif

static void work_until(struct client_pool *pool, uint64_t jobs) {
    pool->target = divide_up(jobs, pool->options.size);
    for (unsigned i = 0; i < pool->options.size; i++) worker_await(&pool->workers[i], pool->target);
    /* Staging buffers are freed along with cached copies. */
    uniqd_client *observer = connect_with(OPTIONS(.address = pool->daemon->unix_url));
    EVENTUALLY(report_of(observer).devices[1].memory_cached == 0);
    uniqd_close(observer);
    expect_idle(pool->daemon);
}

static void expect_flat(const char *who, pid_t process, struct process_stats early) {
    const struct process_stats late = process_stats_of(process);
    printf("%s: %" PRIu64 " to %" PRIu64 " KiB, %" PRIu64 " to %" PRIu64 " descriptors, %" PRIu64
           " to %" PRIu64 " mappings\n",
           who, early.own_bytes / KIB, late.own_bytes / KIB, early.descriptors, late.descriptors,
           early.mappings, late.mappings);
    ck_assert_uint_le(late.descriptors, early.descriptors + SLACK_DESCRIPTORS);
    if (!frees_at_once) return;
    ck_assert_uint_le(late.mappings, early.mappings + SLACK_MAPPINGS);
    ck_assert_uint_le(late.own_bytes, early.own_bytes + SLACK_BYTES);
}

START_TEST(memory_and_descriptors_stay_flat) {
    const uint64_t jobs = test_setting("UNIQD_TEST_JOBS", 20000);
    const unsigned workers = (unsigned)test_setting("UNIQD_TEST_CLIENTS", 4);
    const bool has_gpu = test_setting("UNIQD_REQUIRE_GPU", 0);
    /* Else each thread's arena keeps its own peak, which it reaches at random. */
    setenv("MALLOC_ARENA_MAX", "1", true);
    struct test_daemon *daemon = TEST_DAEMON(.gpus = has_gpu ? TEST_REAL_GPUS : TEST_SIMULATED_GPUS,
                                             .arguments = {"--gpus=0", "--limit=idle_seconds=1"});
    struct client_pool *pool = client_pool_start(
        daemon, (struct client_pool_options){workers, .put_one_in = 5000, .gpu_one_in = 16,
                                             .reconnect_one_in = 2000});
    work_until(pool, jobs / WARM_UP_PART);
    const struct process_stats early = process_stats_of(daemon->pid);
    struct process_stats workers_early[MAX_WORKERS];
    for (unsigned i = 0; i < workers; i++)
        workers_early[i] = process_stats_of(pool->workers[i].pid);

    work_until(pool, jobs);
    printf("from job %" PRIu64 " to job %" PRIu64 "\n", jobs / WARM_UP_PART, jobs);
    expect_flat("uniqd", daemon->pid, early);
    for (unsigned i = 0; i < workers; i++)
        expect_flat(pool->workers[i].name, pool->workers[i].pid, workers_early[i]);
    client_pool_stop(pool);
    test_daemon_stop(daemon);
}
END_TEST

void add_endurance_tests(Suite *suite) {
    tcase_add_test(test_case(suite, "endurance"), memory_and_descriptors_stay_flat);
}
