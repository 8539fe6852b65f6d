/* Many threads on one client. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>

#include "tests/client/scene.h"
#include "tests/support/random.h"

enum { THREADS = 6, ROUNDS = 25 };

struct crew {
    uniqd_client *client;
    uniqd_array common;
    atomic_uint started;
    atomic_uint_least64_t submitted_runs, collected_runs, answers;
    atomic_bool should_stop;
    pthread_t threads[THREADS];
};

static void crew_start(struct crew *crew, void *(*work)(void *)) {
    for (int i = 0; i < THREADS; i++)
        ck_assert_int_eq(pthread_create(&crew->threads[i], NULL, work, crew), 0);
}

static void crew_join(struct crew *crew) {
    for (int i = 0; i < THREADS; i++) pthread_join(crew->threads[i], NULL);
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
    struct crew *crew = context;
    struct rng rng = rng_for(crew->started++);
    for (int round = 0; round < ROUNDS; round++) {
        const uint64_t length = rng_between(&rng, 1, rng_one_in(&rng, 12) ? LARGE : SMALL);
        const uniqd_array part = uniqd_subarray(crew->common, 0, length);
        submit(crew->client, count_runs(part));
        crew->submitted_runs += divide_up(length, STEP);
        use_own_arrays(crew->client, length);
        const uniqd_completion done = collect(crew->client);
        MUST(done.status);
        crew->collected_runs += done.result.count;
    }
    return NULL;
}

START_TEST(every_thread_gets_its_own_answers) {
    const struct scene scene = scene_open(_i);
    struct crew crew = {scene.client, .common = shared_steps(scene.client, LARGE)};
    crew_start(&crew, use_every_call);
    crew_join(&crew);
    ck_assert_uint_eq(crew.collected_runs, crew.submitted_runs);
    scene_close(scene);
}
END_TEST

static void *count_through_losses(void *context) {
    struct crew *crew = context;
    while (!crew->should_stop) {
        uniqd_result result;
        const uniqd_status status = uniqd_unique_count(crew->client, crew->common, &result, &err);
        if (status == UNIQD_E_LOST || status == UNIQD_E_UNAVAILABLE) continue;
        MUST(status);
        ck_assert_uint_eq(result.count, SMALL / STEP);
        crew->answers++;
    }
    return NULL;
}

static void await_answers(struct crew *crew) {
    for (crew->answers = 0; crew->answers < ROUNDS;) sched_yield();
}

START_TEST(threads_carry_on_after_crashes) {
    const struct scene scene = scene_open(_i);
    struct crew crew = {scene.client, .common = shared_steps(scene.client, SMALL)};
    crew_start(&crew, count_through_losses);
    for (int crashes = 0; crashes < 3; crashes++) {
        await_answers(&crew);
        test_daemon_kill(scene.daemon);
        test_daemon_restart(scene.daemon);
    }
    await_answers(&crew);
    crew.should_stop = true;
    crew_join(&crew);
    scene_close(scene);
}
END_TEST

void add_thread_tests(TCase *tcase) {
    tcase_add_loop_test(tcase, every_thread_gets_its_own_answers, 0, ALL_WAYS);
    tcase_add_loop_test(tcase, threads_carry_on_after_crashes, TEST_UNIX, TEST_IPC + 1);
}
