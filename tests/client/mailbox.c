/* Many small calls, with each side spinning or not. A lost wake-up shows as a test that hangs.
 *
 * $UNIQD_TEST_CALLS is the number of calls in each test of wake-ups.
 */
#include <pthread.h>
#include <stdlib.h>
#include <unistd.h>

#include "tests/client/cases.h"
#include "tests/client/fixture.h"
#include "tests/support/random.h"

enum { LENGTH = 2048, THREADS = 3, MOST_IN_FLIGHT = 300 };

static const struct spin_mode {
    bool client_spins, daemon_spins;
} spin_modes[] = {{false, false}, {true, false}, {false, true}, {true, true}};

static uint64_t call_count(void) {
    const char *text = getenv("UNIQD_TEST_CALLS");
    return text ? strtoull(text, NULL, 10) : 1000;
}

static struct client_fixture fixture_of(struct spin_mode mode, enum test_gpus gpus) {
    setenv("UNIQD_SPIN", mode.client_spins ? "1" : "0", true);
    return fixture_with(
        TEST_UNIX,
        (struct test_daemon_options){
            .gpus = gpus, .environment = {mode.daemon_spins ? "UNIQD_SPIN=1" : "UNIQD_SPIN=0"}});
}

/* Mostly next to nothing, and often about as long as the daemon stays awake. */
static void pause_at_random(struct rng *rng) {
    const uint64_t us = rng_one_in(rng, 8) ? rng_between(rng, 80, 120) : rng_below(rng, 4);
    for (const uint64_t end = now_us() + us; now_us() < end;) continue;
    if (rng_one_in(rng, 256)) usleep((useconds_t)rng_below(rng, 500));
}

/* A quarter carry their array, which for some is too large for a ring. */
static uniqd_job random_job(struct rng *rng, uniqd_array host, uniqd_array resident) {
    return count_runs(
        uniqd_subarray(rng_one_in(rng, 4) ? host : resident, 0, rng_between(rng, 1, LENGTH)));
}

struct calling_thread {
    uniqd_client *client;
    struct rng rng;
    uint64_t calls;
};

static void *keep_calling(void *context) {
    struct calling_thread *caller = context;
    const uniqd_array host = host_steps(LENGTH), resident = resident_steps(caller->client, LENGTH);
    for (uint64_t i = 0; i < caller->calls; i++) {
        const uniqd_job job = random_job(&caller->rng, host, resident);
        uniqd_result result;
        pause_at_random(&caller->rng);
        /* Not MUST(): check makes a system call for each assertion that holds. */
        if (uniqd_run(caller->client, &job, &result, &err) != UNIQD_OK ||
            result.count != divide_up(job.input.length, STEP))
            ck_abort_msg("a call failed, or its answer is wrong: %s", err.message);
    }
    free(host.data);
    return NULL;
}

START_TEST(no_wake_up_is_lost_for_one_caller) {
    const struct client_fixture fixture = fixture_of(spin_modes[_i], TEST_NO_GPU);
    keep_calling(&(struct calling_thread){fixture.client, rng_for((uint64_t)_i), call_count()});
    fixture_close(fixture);
}
END_TEST

START_TEST(no_wake_up_is_lost_among_threads) {
    const struct client_fixture fixture = fixture_of(spin_modes[_i], TEST_NO_GPU);
    struct calling_thread callers[THREADS];
    pthread_t threads[THREADS];
    for (unsigned i = 0; i < THREADS; i++) {
        callers[i] =
            (struct calling_thread){fixture.client, rng_for(i), divide_up(call_count(), THREADS)};
        ck_assert_int_eq(pthread_create(&threads[i], NULL, keep_calling, &callers[i]), 0);
    }
    for (unsigned i = 0; i < THREADS; i++) pthread_join(threads[i], NULL);
    fixture_close(fixture);
}
END_TEST

START_TEST(no_wake_up_is_lost_on_the_descriptor) {
    const struct client_fixture fixture = fixture_of(spin_modes[_i], TEST_NO_GPU);
    const uniqd_array host = host_steps(LENGTH), resident = resident_steps(fixture.client, LENGTH);
    struct rng rng = rng_for((uint64_t)_i);
    for (uint64_t calls = 0; calls < call_count();) {
        uint64_t left = rng_between(&rng, 1, rng_one_in(&rng, 20) ? MOST_IN_FLIGHT : 3), runs = 0;
        calls += left;
        for (uint64_t i = 0; i < left; i++) {
            const uniqd_job job = random_job(&rng, host, resident);
            runs += divide_up(job.input.length, STEP);
            if (uniqd_submit(fixture.client, &job, NULL, &err)) ck_abort_msg("%s", err.message);
        }
        if (rng_one_in(&rng, 4)) expect_runs(fixture.client, resident);
        while (left) {
            pause_at_random(&rng);
            uniqd_completion done;
            /* The first time, replies may already lie in the mailbox. */
            if (!is_readable(uniqd_fd(fixture.client), -1) ||
                uniqd_collect(fixture.client, 0, &done, &err) != UNIQD_OK)
                continue;
            runs -= done.result.count;
            left--;
        }
        if (runs) ck_abort_msg("an answer is wrong");
    }
    free(host.data);
    fixture_close(fixture);
}
END_TEST

/* These are too long for the loop to run itself, so an executor's thread spins and sleeps as well.
 */
static void keep_an_executor_busy(uniqd_client *client, struct rng rng, uint64_t calls) {
    const uniqd_array steps = resident_steps(client, LARGE);
    for (uint64_t i = 0; i < calls; i++) {
        const uint64_t length = rng_one_in(&rng, 50) ? LARGE : LARGE / 16;
        const uniqd_job job = count_runs(uniqd_subarray(steps, 0, length));
        uniqd_result result;
        pause_at_random(&rng);
        if (uniqd_run(client, &job, &result, &err) != UNIQD_OK || result.count != length / STEP)
            ck_abort_msg("a call failed, or its answer is wrong: %s", err.message);
    }
}

START_TEST(no_wake_up_is_lost_between_the_loop_and_an_executor) {
    const struct client_fixture fixture =
        fixture_of((struct spin_mode){.daemon_spins = _i}, TEST_NO_GPU);
    keep_an_executor_busy(fixture.client, rng_for((uint64_t)_i), call_count() / 4);
    fixture_close(fixture);
}
END_TEST

static uint64_t cpu_ns(pid_t pid) {
    clockid_t clock;
    struct timespec used;
    ck_assert(clock_getcpuclockid(pid, &clock) == 0 && clock_gettime(clock, &used) == 0);
    return (uint64_t)used.tv_sec * 1000000000 + (uint64_t)used.tv_nsec;
}

START_TEST(a_daemon_that_spins_goes_idle) {
#ifdef __SANITIZE_THREAD__
    test_skip("ThreadSanitizer has a thread of its own that never idles");
    return;
#endif
    const struct client_fixture fixture = fixture_of((struct spin_mode){true, true}, TEST_NO_GPU);
    keep_calling(&(struct calling_thread){fixture.client, rng_for(0), 100});
    keep_an_executor_busy(fixture.client, rng_for(0), 10);
    uint64_t before;
    int polls = 0;
    do {
        ck_assert_msg(polls++ < 100, "the daemon keeps using the CPU");
        before = cpu_ns(fixture.daemon->pid);
        usleep(100000);
    } while (cpu_ns(fixture.daemon->pid) != before);
    fixture_close(fixture);
}
END_TEST

/* Between changes the calls come close enough together to keep the persistent kernel running. */
static void rewrite_and_free_under_calls(uniqd_client *client, uint64_t rounds) {
    struct rng rng = rng_for(0);
    const uniqd_array steps = host_steps(LENGTH);
    const uniqd_array source = resident_steps(client, LENGTH);
    uniqd_array array = resident_steps(client, LENGTH / 2);
    for (uint64_t round = 0; round < rounds; round++) {
        if (rng_one_in(&rng, 16)) {
            MUST(uniqd_free(client, array, &err));
            array = resident_steps(client, LENGTH / 2);
        }
        /* Then the value v lies at 4 * (v - first), and nowhere if it is below first. */
        const uint64_t first = rng_below(&rng, LENGTH / 2 / STEP);
        const uniqd_array from =
            uniqd_subarray(rng_one_in(&rng, 2) ? steps : source, first * STEP, array.length);
        MUST(uniqd_copy(client, from, array, &err));
        for (int i = 0; i < 20; i++) {
            const uint64_t value = rng_below(&rng, LENGTH / 2 / STEP);
            uniqd_result result;
            if (uniqd_count_if(client, array, uniqd_compare(UNIQD_LT, uniqd_int((int64_t)value)),
                               &result, &err) ||
                result.count != (value - MIN(value, first)) * STEP)
                ck_abort_msg("a count failed, or is of old contents: %s", err.message);
        }
    }
    free(steps.data);
}

START_TEST(answers_follow_arrays_that_are_rewritten_and_freed) {
    const struct client_fixture fixture = fixture_of((struct spin_mode){true, true}, _i);
    if (fixture_skips_without_gpu(fixture, _i)) return;
    uniqd_client *other =
        connect_with(OPTIONS(.address = fixture.daemon->unix_url, .on = fixture.place));
    struct calling_thread caller = {other, rng_for(1), call_count() / 4};
    pthread_t thread;
    ck_assert_int_eq(pthread_create(&thread, NULL, keep_calling, &caller), 0);
    rewrite_and_free_under_calls(fixture.client, call_count() / 40);
    pthread_join(thread, NULL);
    uniqd_close(other);
    fixture_close(fixture);
}
END_TEST

void add_mailbox_tests(TCase *tcase, TCase *real) {
    if (getenv("UNIQD_TEST_CALLS")) tcase_set_timeout(tcase, 60 + (double)call_count() / 2000);
    test_add_rows(tcase, no_wake_up_is_lost_for_one_caller, spin_modes);
    test_add_rows(tcase, no_wake_up_is_lost_among_threads, spin_modes);
    test_add_rows(tcase, no_wake_up_is_lost_on_the_descriptor, spin_modes);
    tcase_add_loop_test(tcase, no_wake_up_is_lost_between_the_loop_and_an_executor, 0, 2);
    tcase_add_test(tcase, a_daemon_that_spins_goes_idle);
    tcase_add_loop_test(tcase, answers_follow_arrays_that_are_rewritten_and_freed,
                        TEST_SIMULATED_GPUS, TEST_SIMULATED_GPUS + 1);
    tcase_add_loop_test(real, answers_follow_arrays_that_are_rewritten_and_freed, TEST_REAL_GPUS,
                        TEST_REAL_GPUS + 1);
}
