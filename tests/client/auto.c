#include "tests/client/auto.h"

#include <sched.h>

struct client_fixture auto_fixture(int transport, enum test_gpus gpus, const char *threads) {
    cpu_set_t one_core;
    CPU_ZERO(&one_core);
    CPU_SET(sched_getcpu(), &one_core);
    ck_assert_int_eq(sched_setaffinity(0, sizeof one_core, &one_core), 0);
    struct client_fixture fixture = {
        .daemon = TEST_DAEMON(.gpus = gpus, .arguments = {"--cpu-threads", threads})};
    fixture.client = connect_with(
        OPTIONS(.address = test_daemon_url(fixture.daemon, transport), .token = TEST_TOKEN));
    return fixture;
}

uniqd_job count_where(uniqd_array input, const char *text) {
    return UNIQD_JOB(.operation = UNIQD_OP_COUNT, .input = input, .predicate = uniqd_where(text));
}

uniqd_result run(uniqd_client *client, uniqd_job job) {
    uniqd_result result;
    MUST(uniqd_run(client, &job, &result, &err));
    return result;
}

uniqd_place run_until_placed(uniqd_client *client, uniqd_job job, uniqd_place wanted) {
    const uniqd_result first = run(client, job);
    uniqd_result last = first;
    for (int i = 0; i < MANY_REPEATS && last.ran_on != wanted; i++) {
        last = run(client, job);
        ck_assert_uint_eq(last.count, first.count);
    }
    ck_assert_int_eq(last.ran_on, wanted);
    return first.ran_on;
}
