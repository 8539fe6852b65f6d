/* Descriptors that run out, in the daemon or in a client, and a thousand connections at once. */
#include <signal.h>
#include <stdlib.h>

#include "tests/daemon/wire.h"
#include "tests/faults/call_sequence.h"
#include "tests/faults/cases.h"

enum { CONNECTIONS = 1000, MOST_PER_CLIENT = 8 };

START_TEST(a_daemon_with_none_left_serves_idles_and_recovers) {
    struct test_daemon *daemon = TEST_DAEMON(.gpus = TEST_SIMULATED_GPUS);
    struct call_sequence sequence = call_sequence_prepare(daemon, TEST_UNIX, UNIQD_ON_GPU);
    MUST(call_sequence_run(&sequence));
    uniqd_client *client = sequence.workload.client;
    limit_descriptors(daemon->pid, 3);
    int waiting[TEST_TRANSPORTS];
    for (enum test_transport transport = 0; transport < TEST_TRANSPORTS; transport++)
        waiting[transport] = wire_connect(daemon, transport);
    expect_idle(daemon);
    MUST(workload_run(&sequence.workload,
                      whole_job(&sequence.workload, WORK_UNIQUE, IN_RESIDENT, UNIQD_ON_GPU)));
    EXPECT(put_version(client, "sequence", -1, SMALL), UNIQD_E_SYSTEM, "open files");
    uniqd_array shared;
    uniqd_status status = uniqd_alloc_shared(client, UNIQD_I32, LARGE, &shared, &err);
    if (status == UNIQD_OK)
        status = uniqd_copy(client, sequence.workload.steps[IN_RESIDENT], shared, &err);
    EXPECT(status, UNIQD_E_SYSTEM, "open files");

    limit_descriptors(daemon->pid, RLIM_INFINITY);
    for (enum test_transport transport = 0; transport < TEST_TRANSPORTS; transport++) {
        close(waiting[transport]);
        call_sequence_recover(&sequence);
        sequence.address = test_daemon_url(daemon, transport);
        MUST(call_sequence_run(&sequence));
    }
    call_sequence_free(&sequence);
    expect_all_given_back(daemon);
    test_daemon_stop(daemon);
}
END_TEST

static const struct {
    bool in_daemon;
    enum test_transport transport;
} shortages[] = {{true, TEST_UNIX}, {false, TEST_UNIX}, {false, TEST_IPC}, {false, TEST_TCP}};

START_TEST(each_descriptor_may_be_the_one_too_many) {
    struct test_daemon *daemon = TEST_DAEMON(.gpus = TEST_NO_GPU);
    struct call_sequence sequence =
        call_sequence_prepare(daemon, shortages[_i].transport, UNIQD_ON_CPU);
    call_sequence_recover(&sequence);
    const pid_t process = shortages[_i].in_daemon ? daemon->pid : getpid();
    expect_all_given_back(daemon);
    expect_idle(daemon);
    const uint64_t before = process_stats_of(process).descriptors;
    /* The daemon's first one accepts the connection, which else only waits. */
    const rlim_t least = shortages[_i].in_daemon ? before + 1 : before - 1;
    rlim_t limit = least;
    for (bool is_enough = false; !is_enough; limit++) {
        limit_descriptors(process, limit);
        is_enough = ALLOW(call_sequence_run(&sequence), EXHAUSTION_ERRORS);
        limit_descriptors(process, RLIM_INFINITY);
        call_sequence_recover(&sequence);
        EVENTUALLY(process_stats_of(process).descriptors <= before);
    }
    ck_assert_uint_gt(limit, least + 1);
    call_sequence_free(&sequence);
    expect_all_given_back(daemon);
    test_daemon_stop(daemon);
}
END_TEST

START_TEST(a_thousand_connections_each_get_their_own_answer) {
    if (!have_descriptors(CONNECTIONS * MOST_PER_CLIENT)) return;
    struct test_daemon *daemon = TEST_DAEMON(.gpus = TEST_NO_GPU);
    const uint64_t before = process_stats_of(daemon->pid).descriptors;
    const uniqd_array steps = host_steps(CONNECTIONS * STEP);
    uniqd_client *clients[CONNECTIONS];
    for (unsigned i = 0; i < CONNECTIONS; i++)
        clients[i] = connect_with(OPTIONS(.address = test_daemon_url(daemon, _i),
                                          .token = TEST_TOKEN, .on = UNIQD_ON_CPU));
    ck_assert_uint_ge(report_of(clients[0]).connections, CONNECTIONS);
    freeze(daemon);
    for (unsigned i = 0; i < CONNECTIONS; i++)
        submit(clients[i], count_runs(uniqd_subarray(steps, 0, (i + 1) * STEP)));
    kill(daemon->pid, SIGCONT);
    for (unsigned i = 0; i < CONNECTIONS; i++) {
        const uniqd_completion done = collect(clients[i]);
        MUST(done.status);
        ck_assert_uint_eq(done.result.count, i + 1);
    }
    expect_idle(daemon);
    for (unsigned i = 0; i < CONNECTIONS; i++) uniqd_close(clients[i]);
    free(steps.data);
    expect_all_given_back(daemon);
    EVENTUALLY(process_stats_of(daemon->pid).descriptors <= before);
    test_daemon_stop(daemon);
}
END_TEST

void add_descriptor_tests(Suite *suite) {
    TCase *tcase = test_case(suite, "descriptors");
    tcase_add_test(tcase, a_daemon_with_none_left_serves_idles_and_recovers);
    test_add_rows(tcase, each_descriptor_may_be_the_one_too_many, shortages);
    tcase_add_loop_test(test_case(suite, "connections"),
                        a_thousand_connections_each_get_their_own_answer, 0, TEST_TRANSPORTS);
}
