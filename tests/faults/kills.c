/* SIGKILL and SIGSTOP at random moments, amid jobs and puts. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

#include "tests/faults/cases.h"
#include "tests/faults/client_pool.h"

enum { WORKERS = 4, LONGEST_PAUSE_US = 5000 };

static struct client_pool *start_busy_pool(const struct test_daemon *daemon,
                                           unsigned allowed_errors) {
    struct client_pool *pool =
        client_pool_start(daemon, (struct client_pool_options){WORKERS, allowed_errors,
                                                               .put_one_in = 8, .gpu_one_in = 3});
    pool->target = UINT64_MAX;
    return pool;
}

/* The second job is sure to have begun after this call did. */
static void expect_work_and_names(const struct client_pool *pool, const struct pool_worker *idle) {
    uint64_t before[WORKERS];
    for (unsigned i = 0; i < WORKERS; i++) before[i] = pool->workers[i].jobs;
    uniqd_client *observer = connect_with(OPTIONS(.address = pool->daemon->unix_url));
    for (unsigned i = 0; i < WORKERS; i++) {
        worker_expect_stored(&pool->workers[i], observer);
        if (&pool->workers[i] != idle) worker_await(&pool->workers[i], before[i] + 2);
    }
    uniqd_close(observer);
}

static void kill_at_random(struct test_daemon *daemon, bool kills_daemon) {
    struct client_pool *pool = start_busy_pool(daemon, kills_daemon ? RESTART_ERRORS : 0);
    const uint64_t rounds = test_setting("UNIQD_TEST_KILLS", 20);
    struct rng rng = rng_for(0);
    for (uint64_t round = 0; round < rounds; round++) {
        usleep((useconds_t)rng_below(&rng, LONGEST_PAUSE_US));
        if (kills_daemon) test_daemon_kill(daemon);
        if (!kills_daemon || rng_one_in(&rng, 4)) {
            struct pool_worker *victim = &pool->workers[rng_below(&rng, WORKERS)];
            kill_child(victim->pid);
            client_pool_replace(pool, victim);
        }
        if (kills_daemon) test_daemon_restart(daemon);
        expect_work_and_names(pool, NULL);
    }
    client_pool_stop(pool);
    ck_assert_uint_eq(count_paths(path_join(daemon->state_dir.text, "arrays/*").text), WORKERS + 1);

    uint64_t jobs = 0, puts = 0;
    for (unsigned i = 0; i < WORKERS; i++) {
        jobs += pool->workers[i].jobs;
        puts += (uint64_t)pool->workers[i].attempted;
    }
    printf("%" PRIu64 " kills of %s amid %" PRIu64 " jobs and %" PRIu64 " puts\n", rounds,
           kills_daemon ? "the daemon" : "clients", jobs, puts);
    test_daemon_stop(daemon);
}

START_TEST(killed_clients_disturb_nobody_and_leave_nothing) {
    kill_at_random(TEST_DAEMON(.gpus = TEST_SIMULATED_GPUS), false);
}
END_TEST

START_TEST(clients_outlast_killed_daemons_and_no_name_is_lost) {
    kill_at_random(TEST_DAEMON(.gpus = TEST_SIMULATED_GPUS), true);
}
END_TEST

static void stop_worker(const struct pool_worker *worker) {
    kill(worker->pid, SIGSTOP);
    ck_assert_int_eq(waitpid(worker->pid, NULL, WUNTRACED), worker->pid);
}

START_TEST(stopped_clients_hold_up_neither_others_nor_the_daemons_end) {
    struct test_daemon *daemon = TEST_DAEMON(.gpus = TEST_SIMULATED_GPUS);
    struct client_pool *pool = start_busy_pool(daemon, 0);
    struct rng rng = rng_for(0);
    for (unsigned round = 0; round < 5 * WORKERS; round++) {
        const struct pool_worker *sleeper = &pool->workers[round % WORKERS];
        worker_await(sleeper, sleeper->jobs + 1);
        usleep((useconds_t)rng_below(&rng, LONGEST_PAUSE_US));
        stop_worker(sleeper);
        expect_work_and_names(pool, sleeper);
        kill(sleeper->pid, SIGCONT);
    }
    for (unsigned i = 0; i < WORKERS; i++) stop_worker(&pool->workers[i]);
    expect_idle(daemon);
    test_daemon_stop(daemon);
    for (unsigned i = 0; i < WORKERS; i++) kill_child(pool->workers[i].pid);
}
END_TEST

void add_kill_tests(Suite *suite) {
    tcase_add_test(test_case(suite, "killed-clients"),
                   killed_clients_disturb_nobody_and_leave_nothing);
    tcase_add_test(test_case(suite, "killed-daemons"),
                   clients_outlast_killed_daemons_and_no_name_is_lost);
    tcase_add_test(test_case(suite, "stopped-clients"),
                   stopped_clients_hold_up_neither_others_nor_the_daemons_end);
}
