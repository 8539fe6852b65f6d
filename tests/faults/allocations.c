/* Each allocation fails in turn, alone or with all that follow it. */
#include <signal.h>
#include <stdio.h>

#include "tests/faults/hooks/famine.h"
#include "tests/faults/tour.h"

static const struct example {
    bool in_daemon, lasts;
    enum test_way way;
    uniqd_place on;
} examples[] = {
    {true, false, TEST_UNIX, UNIQD_ON_CPU},  {true, false, TEST_IPC, UNIQD_ON_GPU},
    {true, true, TEST_UNIX, UNIQD_ON_GPU},   {true, true, TEST_TCP, UNIQD_ON_CPU},
    {false, false, TEST_UNIX, UNIQD_ON_CPU}, {false, false, TEST_TCP, UNIQD_ON_CPU},
    {false, true, TEST_IPC, UNIQD_ON_CPU},   {false, true, TEST_UNIX, UNIQD_ON_CALLER},
};

static struct test_daemon *prepare_hooked(struct famine **famine) {
    static char setting[PATH_MAX + 32];
    const struct path path = path_join(test_folder().text, "famine");
    snprintf(setting, sizeof setting, FAMINE_VARIABLE "=%s", path.text);
    *famine = famine_map(path.text);
    return test_daemon_prepare(
        (struct test_daemon_options){.gpus = TEST_SIMULATED_GPUS,
                                     .program = "tests/uniqd-simulated-hooked",
                                     .arguments = {"--gpus=0"},
                                     .environment = {setting}});
}

/* Gives whether an allocation has failed. */
static bool end_famine(struct famine *famine) {
    famine->countdown = 0;
    return atomic_exchange(&famine->has_struck, false);
}

/* The short form tries some of them, which the seed chooses. */
static long next_turn(long turn, struct rng *rng) {
    return turn + (long)rng_between(rng, 1, test_setting("UNIQD_TEST_ALLOCATION_GAP", 8));
}

START_TEST(a_call_fails_clearly_and_the_next_works) {
    const struct example *example = &examples[_i];
    struct famine *famine;
    struct test_daemon *daemon = prepare_hooked(&famine);
    ck_assert(test_daemon_launch(daemon));
    if (!example->in_daemon) famine = own_famine;
    famine->lasts = example->lasts;
    struct tour tour = tour_prepare(daemon, example->way, example->on);
    tour_recover(&tour);
    expect_all_given_back(daemon);
    const struct vitals daemon_before = vitals_of(daemon->pid), own_before = vitals_of(getpid());

    struct rng rng = rng_for((uint64_t)_i);
    unsigned failures = 0;
    bool has_struck = true;
    for (long turn = next_turn(0, &rng); has_struck; turn = next_turn(turn, &rng)) {
        famine->countdown = turn;
        const uniqd_status status = tour_make(&tour);
        has_struck = end_famine(famine);
        failures += !ALLOW(status, has_struck ? WHEN_SHORT | MAY_BE(NOMEM) : 0);
        tour_recover(&tour);
    }
    ck_assert_uint_gt(failures, 0);
    tour_free(&tour);
    expect_all_given_back(daemon);
    EVENTUALLY(vitals_of(daemon->pid).descriptors <= daemon_before.descriptors);
    EVENTUALLY(vitals_of(getpid()).descriptors <= own_before.descriptors);
    test_daemon_stop(daemon);
}
END_TEST

START_TEST(a_start_fails_clearly_and_loses_no_name) {
    struct famine *famine;
    struct test_daemon *daemon = prepare_hooked(&famine);
    ck_assert(test_daemon_launch(daemon));
    struct tour tour = tour_prepare(daemon, TEST_UNIX, UNIQD_ON_CPU);
    daemon->options.arguments[0] = "--gpus=none";
    struct rng rng = rng_for(0);
    bool has_struck = true;
    for (long turn = next_turn(0, &rng); has_struck; turn = next_turn(turn, &rng)) {
        if (daemon->child) ck_assert_int_eq(test_daemon_end(daemon, SIGTERM), 0);
        famine->countdown = turn;
        const bool is_ready = test_daemon_launch(daemon);
        has_struck = end_famine(famine);
        ck_assert_msg(is_ready || (daemon->status <= 2 && test_daemon_logged(daemon, "memory")),
                      "allocation %ld: status %d", turn, daemon->status);
        ck_assert(!test_daemon_logged(daemon, "Sanitizer"));
    }
    tour_recover(&tour);
    tour_free(&tour);
    test_daemon_stop(daemon);
}
END_TEST

void add_allocation_tests(Suite *suite) {
    TCase *tcase = test_case(suite, "allocations");
    test_add_rows(tcase, a_call_fails_clearly_and_the_next_works, examples);
    tcase_add_test(tcase, a_start_fails_clearly_and_loses_no_name);
}
