/* No job sees half of another's work on an array, whoever runs them and where. */
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <sys/wait.h>

#include "tests/client/auto.h"
#include "tests/client/cases.h"

enum { LENGTH = 100 * SMALL, ROUNDS = 100 };

struct rewriter {
    uniqd_client *client;
    uniqd_array target;
    uniqd_place on;
    atomic_bool is_done;
    atomic_int status;
};

/* Fills the target with ones and twos alternately. It asserts nothing, since it may be a child.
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

static pthread_t start_rewriter(struct rewriter *rewriter, void *(*how)(void *)) {
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, how, rewriter), 0);
    return thread;
}

enum writer_kind { THREAD, CHILD, SECOND_CLIENT, REMOTE_CLIENT, WRITER_KINDS };

static const uniqd_place places[] = {UNIQD_ON_AUTO, UNIQD_ON_CPU, UNIQD_ON_CALLER};
enum { PLACES = COUNT_OF(places) };

START_TEST(a_reader_sees_whole_jobs_of_any_writer_in_any_place) {
    const enum writer_kind writer = _i / PLACES;
    struct test_daemon *daemon = TEST_DAEMON(.no_tcp = writer != REMOTE_CLIENT);
    uniqd_client *client = connect_with(OPTIONS(.address = daemon->unix_url));
    struct rewriter *rewriter =
        mmap(NULL, sizeof *rewriter, PROT_READ | PROT_WRITE, MAP_SHARED | MAP_ANON, -1, 0);
    rewriter->on = places[_i % PLACES];
    const char *address = writer == REMOTE_CLIENT ? daemon->tcp_url : daemon->unix_url;
    rewriter->client = writer < SECOND_CLIENT
                           ? client
                           : connect_with(OPTIONS(.address = address, .token = TEST_TOKEN));
    MUST(uniqd_alloc_shared(client, UNIQD_I32, LENGTH, &rewriter->target, &err));

    pthread_t thread = 0;
    const pid_t child = writer == CHILD ? fork() : -1;
    if (child == 0) {
        rewrite(rewriter);
        _exit(0);
    }
    if (writer != CHILD) thread = start_rewriter(rewriter, rewrite);
    uniqd_job job = count_runs(rewriter->target);
    for (unsigned i = 0; !rewriter->is_done; i++) {
        job.on = places[i % PLACES];
        ck_assert_uint_eq(run(client, job).count, 1);
    }
    if (writer == CHILD) waitpid(child, NULL, 0);
    else pthread_join(thread, NULL);
    ck_assert_int_eq(rewriter->status, UNIQD_OK);
    if (rewriter->client != client) uniqd_close(rewriter->client);
    fixture_close((struct client_fixture){daemon, .client = client});
}
END_TEST

START_TEST(a_reader_sees_whole_jobs_on_a_resident_array_in_the_caller) {
    const struct client_fixture fixture = fixture_open(TRANSPORT_EMBEDDED);
    struct rewriter rewriter = {.client = fixture.client};
    MUST(uniqd_alloc_resident(fixture.client, UNIQD_I32, LENGTH, 0, &rewriter.target, &err));
    const pthread_t thread = start_rewriter(&rewriter, rewrite);
    while (!rewriter.is_done)
        ck_assert_uint_eq(run(fixture.client, count_runs(rewriter.target)).count, 1);
    pthread_join(thread, NULL);
    ck_assert_int_eq(rewriter.status, UNIQD_OK);
    fixture_close(fixture);
}
END_TEST

/* Copies ones and twos over the target alternately, until it is told that it is done. */
static void *refill(void *context) {
    struct rewriter *rewriter = context;
    const uint64_t length = rewriter->target.length;
    int32_t *values = malloc((2 * length) * sizeof *values);
    for (uint64_t i = 0; i < 2 * length; i++) values[i] = 1 + (i >= length);
    for (uint64_t round = 0; !rewriter->is_done && !rewriter->status; round++) {
        const uniqd_array from = UNIQD_VIEW(values + round % 2 * length, length);
        rewriter->status = (int)uniqd_copy(rewriter->client, from, rewriter->target, NULL);
    }
    free(values);
    return NULL;
}

START_TEST(a_copy_or_a_put_in_chunks_is_whole) {
    const struct client_fixture fixture = fixture_open(TEST_UNIX);
    uniqd_client *client = fixture.client;
    struct rewriter rewriter = {.client = client};
    if (_i) MUST(uniqd_alloc_shared(client, UNIQD_I32, HUGE, &rewriter.target, &err));
    else MUST(uniqd_alloc_resident(client, UNIQD_I32, HUGE, 0, &rewriter.target, &err));
    const uniqd_array fetched = host_steps(HUGE);
    const pthread_t thread = start_rewriter(&rewriter, refill);
    for (int round = 0; round < 4; round++) {
        MUST(uniqd_put(client, "a", rewriter.target, UNIQD_PRIVATE, &err));
        uniqd_named *named;
        MUST(uniqd_lookup(client, "a", &named, &err));
        ck_assert_uint_eq(run(client, count_runs(named->members[0].array)).count, 1);
        uniqd_named_free(named);
        ck_assert_uint_eq(run(client, count_runs(rewriter.target)).count, 1);
        MUST(uniqd_copy(client, rewriter.target, fetched, &err));
        ck_assert_uint_eq(run(client, count_runs(fetched)).count, 1);
    }
    rewriter.is_done = true;
    pthread_join(thread, NULL);
    ck_assert_int_eq(rewriter.status, UNIQD_OK);
    free(fetched.data);
    fixture_close(fixture);
}
END_TEST

/* As the should_stop() of a job that reads the target, it tries to write that. */
static bool try_to_write(void *context) {
    struct rewriter *rewriter = context;
    uniqd_job job = unique_in_place(rewriter->target);
    job.timeout_us = 20000;
    EXPECT(uniqd_run(rewriter->client, &job, &(uniqd_result){0}, &err), UNIQD_E_DEADLINE, "20000");
    submit(rewriter->client, job);
    EXPECT(collect(rewriter->client).status, UNIQD_E_DEADLINE, "20000 us");
    job.timeout_us = 0;
    job.should_stop = stop_at_the_third;
    job.stop_context = &(unsigned){0};
    EXPECT(uniqd_run(rewriter->client, &job, &(uniqd_result){0}, &err), UNIQD_E_CANCELLED, NULL);
    run(rewriter->client, unique_in_place(uniqd_subarray(rewriter->target, SMALL / 2, SMALL / 2)));
    return true;
}

START_TEST(the_wait_for_part_of_a_resident_array_ends_with_the_deadline_or_a_stop) {
    const struct client_fixture fixture = fixture_open(TRANSPORT_EMBEDDED);
    struct rewriter rewriter = {fixture.client, .target = resident_steps(fixture.client, SMALL)};
    uniqd_job job = count_runs(uniqd_strided(rewriter.target, UINT64_C(1) << 36, 0));
    job.should_stop = try_to_write;
    job.stop_context = &rewriter;
    EXPECT(uniqd_run(fixture.client, &job, &(uniqd_result){0}, &err), UNIQD_E_CANCELLED, NULL);
    expect_runs(fixture.client, uniqd_subarray(rewriter.target, 0, SMALL / 2));
    fixture_close(fixture);
}
END_TEST

static bool block_forever(void *ready) {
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
        job.should_stop = block_forever;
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
    const struct client_fixture fixture = auto_fixture(TEST_UNIX, TEST_NO_GPU, "1");
    const uniqd_array shared = shared_steps(fixture.client, SMALL);
    const pid_t child = start_stuck_reader(fixture.client, shared);
    expect_runs(fixture.client, shared);

    uniqd_job job = unique_in_place(shared);
    job.on = places[_i];
    job.timeout_us = 20000;
    EXPECT(uniqd_run(fixture.client, &job, &(uniqd_result){0}, &err), UNIQD_E_DEADLINE, "20000 us");
    submit(fixture.client, job);
    EXPECT(collect(fixture.client).status, UNIQD_E_DEADLINE, "20000 us");
    job.timeout_us = 0;
    job.should_stop = stop_at_the_third;
    job.stop_context = &(unsigned){0};
    EXPECT(uniqd_run(fixture.client, &job, &(uniqd_result){0}, &err), UNIQD_E_CANCELLED, NULL);
    expect_steps(shared, SMALL, STEP);

    kill(child, SIGKILL);
    job.should_stop = NULL;
    ck_assert_uint_eq(run(fixture.client, job).count, SMALL / STEP);
    waitpid(child, NULL, 0);
    fixture_close(fixture);
}
END_TEST

START_TEST(a_child_follows_a_job_that_its_parent_has_not_collected) {
    const struct client_fixture fixture = auto_fixture(TEST_UNIX, TEST_NO_GPU, "1");
    const uniqd_array shared = shared_steps(fixture.client, SMALL);
    submit(fixture.client, unique_in_place(shared));
    const pid_t child = fork();
    if (child == 0) {
        uniqd_result result = {0};
        uniqd_unique_count(fixture.client, uniqd_subarray(shared, 0, SMALL / STEP), &result, NULL);
        _exit(result.ran_on != UNIQD_ON_CPU || result.count != SMALL / STEP);
    }
    int status;
    waitpid(child, &status, 0);
    ck_assert_int_eq(status, 0);
    MUST(collect(fixture.client).status);
    fixture_close(fixture);
}
END_TEST

START_TEST(a_job_that_was_never_sent_keeps_no_lock_until_it_is_collected) {
    const struct client_fixture fixture = fixture_open(TEST_UNIX);
    const uniqd_array shared = shared_steps(fixture.client, SMALL);
    test_daemon_kill(fixture.daemon);
    ck_assert_int_ne(uniqd_ping(fixture.client, NULL), UNIQD_OK);
    test_daemon_restart(fixture.daemon);
    freeze(fixture.daemon);
    uniqd_job job = count_runs(shared);
    job.timeout_us = 20000;
    submit(fixture.client, job);
    job = unique_in_place(shared);
    job.on = UNIQD_ON_CALLER;
    job.timeout_us = 5000000;
    ck_assert_uint_eq(run(fixture.client, job).count, SMALL / STEP);
    EXPECT(collect(fixture.client).status, UNIQD_E_DEADLINE, NULL);
    kill(fixture.daemon->pid, SIGCONT);
    fixture_close(fixture);
}
END_TEST

START_TEST(only_its_maker_frees_a_shared_array) {
    const struct client_fixture fixture = fixture_open(TEST_UNIX);
    uniqd_client *second =
        connect_with(OPTIONS(.address = fixture.daemon->unix_url, .on = UNIQD_ON_CPU));
    const uniqd_array shared = shared_steps(fixture.client, LARGE);
    submit(second, count_runs(shared));
    EXPECT(uniqd_free(second, shared, &err), UNIQD_E_INVALID, "this client's");
    MUST(uniqd_free(fixture.client, shared, &err));
    ck_assert_uint_eq(collect(second).result.count, LARGE / STEP);
    EVENTUALLY(report_of(second).arrays == 0);
    uniqd_close(second);
    fixture_close(fixture);
}
END_TEST

void add_lock_tests(TCase *tcase) {
    tcase_add_loop_test(tcase, a_reader_sees_whole_jobs_of_any_writer_in_any_place, 0,
                        WRITER_KINDS * PLACES);
    tcase_add_loop_test(tcase, the_wait_for_an_array_ends_with_the_deadline_a_stop_or_its_holder, 0,
                        PLACES);
    tcase_add_test(tcase, a_reader_sees_whole_jobs_on_a_resident_array_in_the_caller);
    tcase_add_loop_test(tcase, a_copy_or_a_put_in_chunks_is_whole, 0, 2);
    tcase_add_test(tcase, the_wait_for_part_of_a_resident_array_ends_with_the_deadline_or_a_stop);
    tcase_add_test(tcase, a_child_follows_a_job_that_its_parent_has_not_collected);
    tcase_add_test(tcase, a_job_that_was_never_sent_keeps_no_lock_until_it_is_collected);
    tcase_add_test(tcase, only_its_maker_frees_a_shared_array);
}
