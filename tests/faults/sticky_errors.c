/* A kernel that reads through a wild pointer, under a supervisor that stands in for systemd. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/faults/cases.h"
#include "tests/faults/common.h"
#include "tests/faults/hooks/wild_launch.h"

enum { VALID_JOBS = 8 };

/* The loop launches a slice of GPU memory; an executor's thread runs one that is staged. */
static const enum array_kind array_kinds[] = {IN_NAMED, IN_SHARED};

struct fault_scenario {
    struct workload workload;
    enum array_kind kind;
    atomic_bool is_over;
};

static void cause_fault(struct workload *workload, enum array_kind kind) {
    uniqd_job valid = count_runs(workload->steps[IN_RESIDENT]);
    valid.on = UNIQD_ON_GPU;
    for (int i = 0; i < VALID_JOBS; i++) submit(workload->client, valid);
    const uint64_t fatal = submit(
        workload->client, UNIQD_JOB(.operation = UNIQD_OP_FIND, .input = workload->steps[kind],
                                    .predicate = uniqd_compare(UNIQD_EQ, uniqd_int(FATAL_VALUE)),
                                    .on = UNIQD_ON_GPU));
    for (int i = 0; i <= VALID_JOBS; i++) {
        const uniqd_completion done = collect(workload->client);
        if (done.ticket == fatal || done.status != UNIQD_OK)
            EXPECT(done.status, UNIQD_E_DEVICE, "GPU");
        else ck_assert_uint_eq(done.result.count, workload->length / STEP);
    }
}

static void *use_daemon(void *context) {
    struct fault_scenario *scenario = context;
    struct workload *workload = &scenario->workload;
    const struct job_choice named = whole_job(workload, WORK_UNIQUE, IN_NAMED, UNIQD_ON_GPU);
    MUST(workload_run(workload, named));
    cause_fault(workload, scenario->kind);
    EVENTUALLY(ALLOW(workload_run(workload, named), RESTART_ERRORS | MAY_BE(DEVICE)));
    EXPECT(workload_run(workload, whole_job(workload, WORK_COUNT, IN_RESIDENT, UNIQD_ON_GPU)),
           UNIQD_E_STALE, NULL);
    MUST(workload_fill(workload, NULL));
    for (enum array_kind kind = 0; kind < ARRAY_KINDS; kind++)
        MUST(workload_run(workload, whole_job(workload, WORK_FIND, kind, UNIQD_ON_GPU)));
    scenario->is_over = true;
    return NULL;
}

static bool has_exited(const struct test_daemon *daemon) {
    siginfo_t info = {0};
    waitid(P_PID, (id_t)daemon->child, &info, WEXITED | WNOHANG | WNOWAIT);
    return info.si_pid;
}

static unsigned supervise(struct test_daemon *daemon, const atomic_bool *until) {
    unsigned restarts = 0;
    for (; !*until; usleep(1000)) {
        if (!has_exited(daemon)) continue;
        const int status = test_daemon_end(daemon, 0);
        ck_assert_msg(status > 0 && status < 128, "it ended with status %d", status);
        ck_assert(test_daemon_logged(daemon, "GPU fault") &&
                  !test_daemon_logged(daemon, "Sanitizer"));
        test_daemon_restart(daemon);
        restarts++;
    }
    return restarts;
}

static void cause_one_restart(enum test_gpus gpus, const char *program, enum array_kind kind) {
    struct test_daemon *daemon =
        start_on_gpu((struct test_daemon_options){.gpus = gpus, .program = program});
    if (!daemon) return;
    store_steps(daemon, LARGE);
    struct fault_scenario scenario = {workload_open(daemon->unix_url, LARGE), .kind = kind};
    pthread_t user;
    ck_assert_int_eq(pthread_create(&user, NULL, use_daemon, &scenario), 0);
    const unsigned restarts = supervise(daemon, &scenario.is_over);
    pthread_join(user, NULL);
    ck_assert_uint_eq(restarts, 1);
    workload_close(&scenario.workload);
    test_daemon_stop(daemon);
}

START_TEST(a_wild_pointer_costs_one_restart) {
    if (getenv("UNIQD_TEST_WRAPPER")) test_skip("a wrapper would report the wild pointer");
    else cause_one_restart(TEST_REAL_GPUS, "tests/uniqd-hooked", array_kinds[_i]);
}
END_TEST

START_TEST(a_simulated_wild_pointer_costs_one_restart) {
    cause_one_restart(TEST_SIMULATED_GPUS, "tests/uniqd-simulated-hooked", array_kinds[_i]);
}
END_TEST

START_TEST(an_unknown_error_ends_the_daemon_only_if_the_context_is_lost) {
    const struct path folder = test_folder();
    const struct path no_copy = path_join(folder.text, "copy"),
                      no_fill = path_join(folder.text, "fill");
    setenv("UNIQD_HOOK_NO_COPY", no_copy.text, true);
    setenv("UNIQD_HOOK_NO_FILL", no_fill.text, true);
    struct test_daemon *daemon = start_on_gpu(
        (struct test_daemon_options){.gpus = TEST_REAL_GPUS, .program = "tests/uniqd-hooked"});
    if (!daemon) return;
    uniqd_client *client = connect_with(OPTIONS(.address = daemon->unix_url));
    uniqd_array resident;
    MUST(uniqd_alloc_resident(client, UNIQD_I32, 1, UNIQD_ON_GPU, &resident, &err));
    const uniqd_array one = UNIQD_VIEW(&(int32_t){1}, 1);
    test_write_file(no_copy.text, "", 0);
    EXPECT(uniqd_copy(client, one, resident, &err), UNIQD_E_DEVICE, "unknown error");
    ck_assert_int_eq(unlink(no_copy.text), 0);
    MUST(uniqd_copy(client, one, resident, &err));

    test_write_file(no_copy.text, "", 0);
    test_write_file(no_fill.text, "", 0);
    EXPECT(uniqd_copy(client, one, resident, &err), UNIQD_E_DEVICE, "unknown error");
    ck_assert_int_eq(test_daemon_end(daemon, 0), EXIT_FAILURE);
    uniqd_close(client);
    test_daemon_stop(daemon);
}
END_TEST

void add_sticky_error_tests(Suite *suite, TCase *real) {
    tcase_add_test(real, an_unknown_error_ends_the_daemon_only_if_the_context_is_lost);
    test_add_rows(real, a_wild_pointer_costs_one_restart, array_kinds);
    test_add_rows(test_case(suite, "sticky-errors"), a_simulated_wild_pointer_costs_one_restart,
                  array_kinds);
}
