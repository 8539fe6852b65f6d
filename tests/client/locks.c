/* No job sees half of another's work on a shared array, whoever runs them and where. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "tests/client/auto.h"

enum { LENGTH = 100 * SMALL, ROUNDS = 100 };

struct rewriter {
    uniqd_client *client;
    uniqd_array target;
    uniqd_place on;
    atomic_bool is_done;
    atomic_int status;
};

/* Fills the target with ones and with twos by turns. It asserts nothing, since it may be a child.
 */
static void *rewrite(void *context) {
    struct rewriter *rewriter = context;
    for (int32_t round = 0; round < ROUNDS && !rewriter->status; round++) {
        const int32_t value = 1 + round % 2;
        const uniqd_job job =
            UNIQD_JOB(.operation = UNIQD_OP_SELECT, .output = rewriter->target, .on = rewriter->on,
                      .input = uniqd_strided(UNIQD_VIEW(&value, 1), LENGTH, 0));
        rewriter->status = (int)uniqd_run(rewriter->client, &job, &(uniqd_result){0}, NULL);
    }
    rewriter->is_done = true;
    return NULL;
}

enum rival { THREAD, CHILD, SECOND_CLIENT, REMOTE_CLIENT, RIVALS };

static const uniqd_place places[] = {UNIQD_ON_AUTO, UNIQD_ON_CPU, UNIQD_ON_CALLER};
enum { PLACES = COUNT_OF(places) };

START_TEST(a_reader_sees_whole_jobs_of_any_rival_in_any_place) {
    const enum rival rival = _i / PLACES;
    struct test_daemon *daemon = TEST_DAEMON(.no_tcp = rival != REMOTE_CLIENT);
    uniqd_client *client = connect_with(OPTIONS(.address = daemon->unix_url));
    struct rewriter *rewriter =
        mmap(NULL, sizeof *rewriter, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANON, -1, 0);
    rewriter->on = places[_i % PLACES];
    const char *address = rival == REMOTE_CLIENT ? daemon->tcp_url : daemon->unix_url;
    rewriter->client = rival < SECOND_CLIENT
                           ? client
                           : connect_with(OPTIONS(.address = address, .token = TEST_TOKEN));
    MUST(uniqd_alloc_shared(client, UNIQD_I32, LENGTH, &rewriter->target, &err));

    pthread_t thread;
    const pid_t child = rival == CHILD ? fork() : -1;
    if (child == 0) {
        rewrite(rewriter);
        _exit(0);
    }
    if (rival != CHILD) ck_assert_int_eq(pthread_create(&thread, NULL, rewrite, rewriter), 0);
    uniqd_job job = count_runs(rewriter->target);
    for (unsigned i = 0; !rewriter->is_done; i++) {
        job.on = places[i % PLACES];
        ck_assert_uint_eq(run(client, job).count, 1);
    }
    if (rival == CHILD) waitpid(child, NULL, 0);
    else pthread_join(thread, NULL);
    ck_assert_int_eq(rewriter->status, UNIQD_OK);
    if (rewriter->client != client) uniqd_close(rewriter->client);
    scene_close((struct scene){daemon, .client = client});
}
END_TEST

static bool stand_still(void *ready) {
    if (write(*(int *)ready, "", 1) == 1) pause();
    return true;
}

/* Returns once a child is between two slices of a job that reads the array. */
static pid_t start_stuck_reader(uniqd_client *client, uniqd_array array) {
    int ready[2];
    ck_assert_int_eq(pipe(ready), 0);
    const pid_t child = fork();
    if (child == 0) {
        uniqd_job job = count_runs(uniqd_strided(array, UINT64_C(1) << 36, 0));
        job.on = UNIQD_ON_CALLER;
        job.should_stop = stand_still;
        job.stop_context = &ready[1];
        uniqd_run(client, &job, &(uniqd_result){0}, NULL);
        _exit(1);
    }
    close(ready[1]);
    ck_assert_int_eq(read(ready[0], &(char){0}, 1), 1);
    close(ready[0]);
    return child;
}

START_TEST(the_wait_for_an_array_ends_with_the_deadline_a_stop_or_its_holder) {
    const struct scene scene = auto_scene(TEST_UNIX, TEST_NO_GPU, "1");
    const uniqd_array shared = shared_steps(scene.client, SMALL);
    const pid_t child = start_stuck_reader(scene.client, shared);
    expect_runs(scene.client, shared);

    uniqd_job job = unique_in_place(shared);
    job.on = places[_i];
    job.timeout_us = 20000;
    EXPECT(uniqd_run(scene.client, &job, &(uniqd_result){0}, &err), UNIQD_E_DEADLINE, "20000 us");
    submit(scene.client, job);
    EXPECT(collect(scene.client).status, UNIQD_E_DEADLINE, "20000 us");
    job.timeout_us = 0;
    job.should_stop = stop_at_the_third;
    job.stop_context = &(unsigned){0};
    EXPECT(uniqd_run(scene.client, &job, &(uniqd_result){0}, &err), UNIQD_E_CANCELLED, NULL);
    expect_steps(shared, SMALL, STEP);

    kill(child, SIGKILL);
    job.should_stop = NULL;
    ck_assert_uint_eq(run(scene.client, job).count, SMALL / STEP);
    waitpid(child, NULL, 0);
    scene_close(scene);
}
END_TEST

START_TEST(a_child_follows_a_job_that_its_parent_has_not_collected) {
    const struct scene scene = auto_scene(TEST_UNIX, TEST_NO_GPU, "1");
    const uniqd_array shared = shared_steps(scene.client, SMALL);
    submit(scene.client, unique_in_place(shared));
    const pid_t child = fork();
    if (child == 0) {
        uniqd_result result = {0};
        uniqd_unique_count(scene.client, uniqd_subarray(shared, 0, SMALL / STEP), &result, NULL);
        _exit(result.ran_on != UNIQD_ON_CPU || result.count != SMALL / STEP);
    }
    int status;
    waitpid(child, &status, 0);
    ck_assert_int_eq(status, 0);
    MUST(collect(scene.client).status);
    scene_close(scene);
}
END_TEST

START_TEST(only_its_maker_frees_a_shared_array) {
    const struct scene scene = scene_open(TEST_UNIX);
    uniqd_client *second =
        connect_with(OPTIONS(.address = scene.daemon->unix_url, .on = UNIQD_ON_CPU));
    const uniqd_array shared = shared_steps(scene.client, LARGE);
    submit(second, count_runs(shared));
    EXPECT(uniqd_free(second, shared, &err), UNIQD_E_INVALID, "this client's");
    MUST(uniqd_free(scene.client, shared, &err));
    ck_assert_uint_eq(collect(second).result.count, LARGE / STEP);
    EVENTUALLY(report_of(second).arrays == 0);
    uniqd_close(second);
    scene_close(scene);
}
END_TEST

void add_lock_tests(TCase *tcase) {
    tcase_add_loop_test(tcase, a_reader_sees_whole_jobs_of_any_rival_in_any_place, 0,
                        RIVALS * PLACES);
    tcase_add_loop_test(tcase, the_wait_for_an_array_ends_with_the_deadline_a_stop_or_its_holder, 0,
                        PLACES);
    tcase_add_test(tcase, a_child_follows_a_job_that_its_parent_has_not_collected);
    tcase_add_test(tcase, only_its_maker_frees_a_shared_array);
}
