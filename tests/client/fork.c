/* A client in a forked child. */
#include <glob.h>
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/client/cases.h"
#include "tests/client/fixture.h"

#define NO_THREADS_IN_CHILD                                                                        \
    "ThreadSanitizer cannot start threads in a child of a process that has some"

struct fork_fixture {
    struct client_fixture fixture;
    uniqd_array shared, resident;
    atomic_bool should_stop;
};

static struct fork_fixture fork_fixture_open(int transport, uint64_t length) {
    const struct client_fixture fixture = fixture_open(transport);
    return (struct fork_fixture){fixture, shared_steps(fixture.client, length),
                                 .resident = resident_steps(fixture.client, length)};
}

static void in_child(const struct fork_fixture *parent, void (*work)(const struct fork_fixture *)) {
    const pid_t child = fork();
    ck_assert_int_ge(child, 0);
    if (child == 0) {
        work(parent);
        uniqd_close(parent->fixture.client);
        _exit(EXIT_SUCCESS);
    }
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
}

static void use_inherited_arrays(const struct fork_fixture *parent) {
    uniqd_client *client = parent->fixture.client;
    ck_assert(!is_readable(uniqd_fd(client), 0));
    EXPECT(uniqd_collect(client, -1, &(uniqd_completion){0}, &err), UNIQD_E_AGAIN, "outstanding");
    ck_assert_int_eq(expect_runs(client, parent->shared), parent->fixture.place);
    expect_runs(client, parent->resident);
    submit(client, count_runs(parent->shared));
    ck_assert(is_readable(uniqd_fd(client), -1));
    MUST(collect(client).status);
}

static void expect_parent_unharmed(const struct fork_fixture *parent,
                                   void (*work)(const struct fork_fixture *)) {
    uniqd_client *client = parent->fixture.client;
    const int fd = uniqd_fd(client);
    const uint64_t ticket = submit(client, count_runs(parent->shared));
    in_child(parent, work);
    ck_assert(is_readable(fd, -1));
    const uniqd_completion done = collect(client);
    ck_assert(done.ticket == ticket && done.result.count == parent->shared.length / STEP);
    expect_runs(client, parent->resident);
}

START_TEST(a_child_reconnects_and_leaves_the_parents_jobs_alone) {
    const struct fork_fixture parent = fork_fixture_open(TEST_UNIX, SMALL);
    expect_parent_unharmed(&parent, use_inherited_arrays);
    fixture_close(parent.fixture);
}
END_TEST

#ifndef __SANITIZE_THREAD__
static void send_a_huge_array(const struct fork_fixture *parent) {
    const uniqd_array host = host_steps(HUGE);
    memset(host.data, 0, HUGE * sizeof(int32_t));
    submit(parent->fixture.client, unique_in_place(host));
    ck_assert_uint_eq(collect(parent->fixture.client).result.count, 1);
    free(host.data);
}
#endif

START_TEST(a_child_leaves_the_parents_host_arrays_in_flight_alone) {
#ifdef __SANITIZE_THREAD__
    test_skip(NO_THREADS_IN_CHILD);
#else
    const struct fork_fixture parent = fork_fixture_open(TEST_UNIX, SMALL);
    const uniqd_array host = host_steps(_i ? HUGE : LARGE);
    submit(parent.fixture.client, unique_in_place(host));
    in_child(&parent, send_a_huge_array);
    MUST(collect(parent.fixture.client).status);
    expect_steps(host, host.length / STEP, 1);
    free(host.data);
    fixture_close(parent.fixture);
#endif
}
END_TEST

START_TEST(a_child_gets_an_embedded_back_end_of_its_own) {
#ifdef __SANITIZE_THREAD__
    test_skip(NO_THREADS_IN_CHILD);
#else
    const struct fork_fixture parent = fork_fixture_open(TRANSPORT_EMBEDDED, UINT64_C(8) * LARGE);
    expect_parent_unharmed(&parent, use_inherited_arrays);
    fixture_close(parent.fixture);
#endif
}
END_TEST

#ifndef __SANITIZE_THREAD__
static void mark_range(void *marks, uint64_t first, uint64_t end) {
    memset((char *)marks + first, 'x', end - first);
}

static void expect_a_parallel_loop(const struct fork_fixture *unused) {
    char marks[] = "....";
    uniqd_parallel_for(strlen(marks), 1, mark_range, marks);
    ck_assert_str_eq(marks, "xxxx");
    glob_t threads;
    ck_assert_int_eq(glob("/proc/self/task/*", 0, NULL, &threads), 0);
    ck_assert_uint_ge(threads.gl_pathc, 2);
    globfree(&threads);
}
#endif

START_TEST(a_child_gets_a_pool_of_its_own_though_no_client_was_made) {
#ifdef __SANITIZE_THREAD__
    test_skip(NO_THREADS_IN_CHILD);
#else
    setenv("UNIQD_THREADS", "2", 1);
    expect_a_parallel_loop(NULL);
    in_child(&(struct fork_fixture){0}, expect_a_parallel_loop);
#endif
}
END_TEST

static void be_refused_nng(const struct fork_fixture *parent) {
    const struct test_daemon *daemon = parent->fixture.daemon;
    uniqd_client *client;
    EXPECT(uniqd_ping(parent->fixture.client, &err), UNIQD_E_UNAVAILABLE, "unix://");
    EXPECT(uniqd_connect(&OPTIONS(.address = daemon->ipc_url), &client, &err), UNIQD_E_UNAVAILABLE,
           "forked");
    client = connect_with(OPTIONS(.address = daemon->unix_url));
    expect_runs(client, parent->resident);
    uniqd_close(client);
}

START_TEST(nng_in_a_child_is_an_error_once_the_parent_has_used_it) {
    const struct fork_fixture parent = fork_fixture_open(_i, SMALL);
    expect_parent_unharmed(&parent, be_refused_nng);
    fixture_close(parent.fixture);
}
END_TEST

static void use_nng(const struct fork_fixture *parent) {
    uniqd_client *client = connect_with(OPTIONS(.address = parent->fixture.daemon->ipc_url));
    expect_runs(client, parent->resident);
    uniqd_close(client);
}

START_TEST(nng_works_in_a_child_if_the_parent_has_not_used_it) {
    const struct fork_fixture parent = fork_fixture_open(TEST_UNIX, SMALL);
    expect_parent_unharmed(&parent, use_nng);
    fixture_close(parent.fixture);
}
END_TEST

/* It asserts nothing itself, since a child would inherit check's own lock held. */
static void *keep_counting(void *context) {
    struct fork_fixture *parent = context;
    uniqd_result result;
    while (!parent->should_stop)
        if (uniqd_unique_count(parent->fixture.client, parent->shared, &result, NULL) ||
            result.count != SMALL / STEP)
            return parent;
    return NULL;
}

START_TEST(a_fork_may_come_while_another_thread_is_in_a_call) {
    struct fork_fixture parent = fork_fixture_open(TEST_UNIX, SMALL);
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, keep_counting, &parent), 0);
    for (int i = 0; i < 10; i++) in_child(&parent, use_inherited_arrays);
    parent.should_stop = true;
    void *failed;
    pthread_join(thread, &failed);
    ck_assert_ptr_null(failed);
    fixture_close(parent.fixture);
}
END_TEST

void add_fork_tests(TCase *tcase) {
    tcase_add_test(tcase, a_child_reconnects_and_leaves_the_parents_jobs_alone);
    tcase_add_loop_test(tcase, a_child_leaves_the_parents_host_arrays_in_flight_alone, 0, 2);
    tcase_add_test(tcase, a_child_gets_an_embedded_back_end_of_its_own);
    tcase_add_test(tcase, a_child_gets_a_pool_of_its_own_though_no_client_was_made);
    tcase_add_loop_test(tcase, nng_in_a_child_is_an_error_once_the_parent_has_used_it, TEST_IPC,
                        TEST_TRANSPORTS);
    tcase_add_test(tcase, nng_works_in_a_child_if_the_parent_has_not_used_it);
    tcase_add_test(tcase, a_fork_may_come_while_another_thread_is_in_a_call);
}
