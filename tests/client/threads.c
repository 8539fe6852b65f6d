/* Many threads on one client. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "tests/client/cases.h"
#include "tests/client/fixture.h"
#include "tests/support/random.h"

enum { THREADS = 6, ROUNDS = 25 };

struct thread_group {
    uniqd_client *client;
    uniqd_array common;
    atomic_uint started;
    atomic_uint_least64_t submitted_runs, collected_runs, answers;
    atomic_bool should_stop;
    pthread_t threads[THREADS];
};

static void group_start(struct thread_group *group, void *(*work)(void *)) {
    for (int i = 0; i < THREADS; i++)
        ck_assert_int_eq(pthread_create(&group->threads[i], NULL, work, group), 0);
}

static void group_join(struct thread_group *group) {
    for (int i = 0; i < THREADS; i++) pthread_join(group->threads[i], NULL);
}

/* Lengths differ, so an answer that reaches the wrong thread shows. */
static void use_own_arrays(uniqd_client *client, uint64_t length) {
    const uniqd_array host = host_steps(length);
    const uniqd_array shared = shared_steps(client, length);
    const uniqd_array resident = resident_steps(client, length);
    uniqd_result result;
    MUST(uniqd_equal(client, shared, resident, &result, &err));
    ck_assert(result.equal);
    MUST(uniqd_unique(client, host, &result, &err));
    ck_assert_uint_eq(result.count, divide_up(length, STEP));
    expect_steps(host, result.count, 1);
    MUST(uniqd_free(client, shared, &err));
    MUST(uniqd_free(client, resident, &err));
    free(host.data);
}

static void *use_every_call(void *context) {
    struct thread_group *group = context;
    struct rng rng = rng_for(group->started++);
    for (int round = 0; round < ROUNDS; round++) {
        const uint64_t length = rng_between(&rng, 1, rng_one_in(&rng, 12) ? LARGE : SMALL);
        const uniqd_array part = uniqd_subarray(group->common, 0, length);
        submit(group->client, count_runs(part));
        group->submitted_runs += divide_up(length, STEP);
        use_own_arrays(group->client, length);
        const uniqd_completion done = collect(group->client);
        MUST(done.status);
        group->collected_runs += done.result.count;
    }
    return NULL;
}

START_TEST(every_thread_gets_its_own_answers) {
    const struct client_fixture fixture = fixture_open(_i);
    struct thread_group group = {fixture.client, .common = shared_steps(fixture.client, LARGE)};
    group_start(&group, use_every_call);
    group_join(&group);
    ck_assert_uint_eq(group.collected_runs, group.submitted_runs);
    fixture_close(fixture);
}
END_TEST

static void *count_through_losses(void *context) {
    struct thread_group *group = context;
    while (!group->should_stop) {
        uniqd_result result;
        const uniqd_status status = uniqd_unique_count(group->client, group->common, &result, &err);
        if (status == UNIQD_E_LOST || status == UNIQD_E_UNAVAILABLE) continue;
        MUST(status);
        ck_assert_uint_eq(result.count, SMALL / STEP);
        group->answers++;
    }
    return NULL;
}

static void await_answers(struct thread_group *group) {
    for (group->answers = 0; group->answers < ROUNDS;) sched_yield();
}

START_TEST(threads_carry_on_after_crashes) {
    const struct client_fixture fixture = fixture_open(_i);
    struct thread_group group = {fixture.client, .common = shared_steps(fixture.client, SMALL)};
    group_start(&group, count_through_losses);
    for (int crashes = 0; crashes < 3; crashes++) {
        await_answers(&group);
        test_daemon_kill(fixture.daemon);
        test_daemon_restart(fixture.daemon);
    }
    await_answers(&group);
    group.should_stop = true;
    group_join(&group);
    fixture_close(fixture);
}
END_TEST

void add_thread_tests(TCase *tcase) {
    tcase_add_loop_test(tcase, every_thread_gets_its_own_answers, 0, ALL_TRANSPORTS);
    tcase_add_loop_test(tcase, threads_carry_on_after_crashes, TEST_UNIX, TEST_IPC + 1);
}
