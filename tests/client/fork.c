/* A client in a forked child. */
#include <pthread.h>
#include <stdatomic.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

#include "tests/client/scene.h"

#define NO_THREADS_IN_CHILD                                                                        \
    "ThreadSanitizer cannot start threads in a child of a process that has some"

struct family {
    struct scene scene;
    uniqd_array shared, resident;
    atomic_bool should_stop;
};

static struct family family_on(int way, uint64_t length) {
    const struct scene scene = scene_open(way);
    return (struct family){scene, shared_steps(scene.client, length),
                           .resident = resident_steps(scene.client, length)};
}

static void in_child(const struct family *family, void (*work)(const struct family *)) {
    const pid_t child = fork();
    ck_assert_int_ge(child, 0);
    if (child == 0) {
        work(family);
        uniqd_close(family->scene.client);
        _exit(EXIT_SUCCESS);
    }
    int status;
    ck_assert_int_eq(waitpid(child, &status, 0), child);
    ck_assert_int_eq(status, 0);
}

static void use_inherited_arrays(const struct family *family) {
    uniqd_client *client = family->scene.client;
    ck_assert(!is_readable(uniqd_fd(client), 0));
    EXPECT(uniqd_collect(client, -1, &(uniqd_completion){0}, &err), UNIQD_E_AGAIN, "outstanding");
    ck_assert_int_eq(expect_runs(client, family->shared), family->scene.place);
    expect_runs(client, family->resident);
    submit(client, count_runs(family->shared));
    ck_assert(is_readable(uniqd_fd(client), -1));
    MUST(collect(client).status);
}

static void expect_parent_unharmed(const struct family *family,
                                   void (*work)(const struct family *)) {
    uniqd_client *client = family->scene.client;
    const int fd = uniqd_fd(client);
    const uint64_t ticket = submit(client, count_runs(family->shared));
    in_child(family, work);
    ck_assert(is_readable(fd, -1));
    const uniqd_completion done = collect(client);
    ck_assert(done.ticket == ticket && done.result.count == family->shared.length / STEP);
    expect_runs(client, family->resident);
}

START_TEST(a_child_reconnects_and_leaves_the_parents_jobs_alone) {
    const struct family family = family_on(TEST_UNIX, SMALL);
    expect_parent_unharmed(&family, use_inherited_arrays);
    scene_close(family.scene);
}
END_TEST

#ifndef __SANITIZE_THREAD__
static void send_a_huge_array(const struct family *family) {
    const uniqd_array host = host_steps(HUGE);
    memset(host.data, 0, HUGE * sizeof(int32_t));
    submit(family->scene.client, unique_in_place(host));
    ck_assert_uint_eq(collect(family->scene.client).result.count, 1);
    free(host.data);
}
#endif

START_TEST(a_child_leaves_the_parents_host_arrays_on_their_way_alone) {
#ifdef __SANITIZE_THREAD__
    test_skip(NO_THREADS_IN_CHILD);
#else
    const struct family family = family_on(TEST_UNIX, SMALL);
    const uniqd_array host = host_steps(_i ? HUGE : LARGE);
    submit(family.scene.client, unique_in_place(host));
    in_child(&family, send_a_huge_array);
    MUST(collect(family.scene.client).status);
    expect_steps(host, host.length / STEP, 1);
    free(host.data);
    scene_close(family.scene);
#endif
}
END_TEST

START_TEST(a_child_gets_an_embedded_back_end_of_its_own) {
#ifdef __SANITIZE_THREAD__
    test_skip(NO_THREADS_IN_CHILD);
#else
    const struct family family = family_on(WAY_EMBEDDED, UINT64_C(8) * LARGE);
    expect_parent_unharmed(&family, use_inherited_arrays);
    scene_close(family.scene);
#endif
}
END_TEST

static void be_refused_nng(const struct family *family) {
    const struct test_daemon *daemon = family->scene.daemon;
    uniqd_client *client;
    EXPECT(uniqd_ping(family->scene.client, &err), UNIQD_E_UNAVAILABLE, "unix://");
    EXPECT(uniqd_connect(&OPTIONS(.address = daemon->ipc_url), &client, &err), UNIQD_E_UNAVAILABLE,
           "forked");
    client = connect_with(OPTIONS(.address = daemon->unix_url));
    expect_runs(client, family->resident);
    uniqd_close(client);
}

START_TEST(nng_in_a_child_is_an_error_once_the_parent_has_used_it) {
    const struct family family = family_on(_i, SMALL);
    expect_parent_unharmed(&family, be_refused_nng);
    scene_close(family.scene);
}
END_TEST

static void use_nng(const struct family *family) {
    uniqd_client *client = connect_with(OPTIONS(.address = family->scene.daemon->ipc_url));
    expect_runs(client, family->resident);
    uniqd_close(client);
}

START_TEST(nng_works_in_a_child_if_the_parent_has_not_used_it) {
    const struct family family = family_on(TEST_UNIX, SMALL);
    expect_parent_unharmed(&family, use_nng);
    scene_close(family.scene);
}
END_TEST

/* It asserts nothing itself, since a child would inherit check's own lock held. */
static void *keep_counting(void *context) {
    struct family *family = context;
    uniqd_result result;
    while (!family->should_stop)
        if (uniqd_unique_count(family->scene.client, family->shared, &result, NULL) ||
            result.count != SMALL / STEP)
            return family;
    return NULL;
}

START_TEST(a_fork_may_come_while_another_thread_is_in_a_call) {
    struct family family = family_on(TEST_UNIX, SMALL);
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, keep_counting, &family), 0);
    for (int i = 0; i < 10; i++) in_child(&family, use_inherited_arrays);
    family.should_stop = true;
    void *failed;
    pthread_join(thread, &failed);
    ck_assert_ptr_null(failed);
    scene_close(family.scene);
}
END_TEST

void add_fork_tests(TCase *tcase) {
    tcase_add_test(tcase, a_child_reconnects_and_leaves_the_parents_jobs_alone);
    tcase_add_loop_test(tcase, a_child_leaves_the_parents_host_arrays_on_their_way_alone, 0, 2);
    tcase_add_test(tcase, a_child_gets_an_embedded_back_end_of_its_own);
    tcase_add_loop_test(tcase, nng_in_a_child_is_an_error_once_the_parent_has_used_it, TEST_IPC,
                        TEST_WAYS);
    tcase_add_test(tcase, nng_works_in_a_child_if_the_parent_has_not_used_it);
    tcase_add_test(tcase, a_fork_may_come_while_another_thread_is_in_a_call);
}
