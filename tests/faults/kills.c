/* SIGKILL and SIGSTOP at random moments, amid jobs and puts. */
#include <inttypes.h>
#include <signal.h>
#include <stdio.h>
#include <sys/wait.h>

#include "tests/faults/crew.h"

enum { HANDS = 4, LONGEST_PAUSE_US = 5000 };

static struct crew *start_busy_crew(const struct test_daemon *daemon, unsigned excused) {
    struct crew *crew =
        crew_start(daemon, (struct crew_options){HANDS, excused, .put_one_in = 8, .gpu_one_in = 3});
    crew->target = UINT64_MAX;
    return crew;
}

/* The second job is sure to have begun after this call did. */
static void expect_work_and_names(const struct crew *crew, const struct hand *idle) {
    uint64_t before[HANDS];
    for (unsigned i = 0; i < HANDS; i++) before[i] = crew->hands[i].jobs;
    uniqd_client *auditor = connect_with(OPTIONS(.address = crew->daemon->unix_url));
    for (unsigned i = 0; i < HANDS; i++) {
        hand_expect_stored(&crew->hands[i], auditor);
        if (&crew->hands[i] != idle) hand_await(&crew->hands[i], before[i] + 2);
    }
    uniqd_close(auditor);
}

static void kill_at_random(struct test_daemon *daemon, bool kills_daemon) {
    struct crew *crew = start_busy_crew(daemon, kills_daemon ? WHILE_AWAY : 0);
    const uint64_t rounds = test_setting("UNIQD_TEST_KILLS", 20);
    struct rng rng = rng_for(0);
    for (uint64_t round = 0; round < rounds; round++) {
        usleep((useconds_t)rng_below(&rng, LONGEST_PAUSE_US));
        if (kills_daemon) test_daemon_kill(daemon);
        if (!kills_daemon || rng_one_in(&rng, 4)) {
            struct hand *victim = &crew->hands[rng_below(&rng, HANDS)];
            kill_child(victim->pid);
            crew_replace(crew, victim);
        }
        if (kills_daemon) test_daemon_restart(daemon);
        expect_work_and_names(crew, NULL);
    }
    crew_dismiss(crew);
    ck_assert_uint_eq(count_paths(path_join(daemon->state_dir.text, "arrays/*").text), HANDS + 1);

    uint64_t jobs = 0, puts = 0;
    for (unsigned i = 0; i < HANDS; i++) {
        jobs += crew->hands[i].jobs;
        puts += (uint64_t)crew->hands[i].attempted;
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

static void stop_hand(const struct hand *hand) {
    kill(hand->pid, SIGSTOP);
    ck_assert_int_eq(waitpid(hand->pid, NULL, WUNTRACED), hand->pid);
}

START_TEST(stopped_clients_hold_up_neither_others_nor_the_daemons_end) {
    struct test_daemon *daemon = TEST_DAEMON(.gpus = TEST_SIMULATED_GPUS);
    struct crew *crew = start_busy_crew(daemon, 0);
    struct rng rng = rng_for(0);
    for (unsigned round = 0; round < 5 * HANDS; round++) {
        const struct hand *sleeper = &crew->hands[round % HANDS];
        hand_await(sleeper, sleeper->jobs + 1);
        usleep((useconds_t)rng_below(&rng, LONGEST_PAUSE_US));
        stop_hand(sleeper);
        expect_work_and_names(crew, sleeper);
        kill(sleeper->pid, SIGCONT);
    }
    for (unsigned i = 0; i < HANDS; i++) stop_hand(&crew->hands[i]);
    expect_rest(daemon);
    test_daemon_stop(daemon);
    for (unsigned i = 0; i < HANDS; i++) kill_child(crew->hands[i].pid);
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
