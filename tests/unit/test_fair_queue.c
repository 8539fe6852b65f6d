/* The fair queue, on a made-up clock. Its jobs have real tasks, whose steps never run. */
#include "daemon/sched/fair_queue.h"
#include "kernels/cpu/cpu.h"
#include "tests/unit/users.h"

enum { EXECUTORS = 4, MAX_JOBS = 64, SMALL = 100, BULK = 1 << 23 };

static struct executor executors[EXECUTORS];
static struct device cpu;
static struct fair_queue queue;
static struct job *jobs;
static unsigned job_count;
static uint64_t clock_us;

static void set_up(void) {
    users_set_up();
    cpu = (struct device){.executors = executors, .executor_count = EXECUTORS};
    ck_assert_int_eq(cpu_open((struct cpu_options){.threads = 1}, &cpu.backend, NULL), UNIQD_OK);
    FOR_EACH_EXECUTOR (executor, &cpu) *executor = (struct executor){.backend = cpu.backend};
    fair_queue_init(&queue, &cpu, &queue);
    jobs = test_alloc(MAX_JOBS * sizeof *jobs);
    job_count = 0;
}

static void tear_down(void) {
    while (job_count) task_close(&jobs[--job_count].task);
    free(jobs);
    cpu.backend->ops->close(cpu.backend);
    users_tear_down();
}

static struct job *push(struct user *user, uint64_t length) {
    static int32_t unread[BULK];
    const uniqd_array array = {.data = unread, .type = UNIQD_I32, .length = length};
    struct job *job = &jobs[job_count++];
    job->user = user;
    job->device = &cpu;
    job->spec = (uniqd_job){.operation = UNIQD_OP_EQUAL, .input = array, .other = array};
    ck_assert_int_eq(task_open(&job->task, &job->spec, (struct backend *[ROLE_COUNT]){0}, NULL),
                     UNIQD_OK);
    ck_assert_int_eq(task_place(&job->task, cpu.backend, NULL), UNIQD_OK);
    fair_queue_push(&queue, job);
    return job;
}

/* Starts the next step, or gives NULL. */
static struct executor *begin(void) {
    struct job *job = fair_queue_pop(&queue);
    if (!job) return NULL;
    struct executor *executor = fair_queue_executor_for(job);
    executor->step = (struct step){&job->task, STEP_SLICE, .bytes = task_step_bytes(&job->task)};
    fair_queue_begin(&queue, executor, job, clock_us);
    return executor;
}

struct times {
    uint64_t alice_us, bob_us;
};

/* Runs steps of those lengths one at a time, queueing each job again. Gives each user's total. */
static struct times run_steps(unsigned count, struct times step) {
    struct times total = {0};
    while (count--) {
        struct executor *executor = begin();
        ck_assert_ptr_nonnull(executor);
        struct job *job = executor->job;
        const uint64_t us = job->user == alice ? step.alice_us : step.bob_us;
        *(job->user == alice ? &total.alice_us : &total.bob_us) += us;
        fair_queue_end(&queue, executor, clock_us += us);
        fair_queue_push(&queue, job);
    }
    return total;
}

static const struct {
    const char *name;
    unsigned bobs_jobs;
    uint64_t bobs_length;
    struct times step;
} rivals[] = {
    {"equals", 1, SMALL, {100, 100}},
    {"many jobs", 50, SMALL, {100, 100}},
    {"long steps", 1, BULK, {10, 1000}},
    {"many jobs with short steps", 50, SMALL, {1000, 10}},
};

START_TEST(users_get_equal_time_to_within_a_step) {
    for (unsigned i = 0; i < rivals[_i].bobs_jobs; i++) push(bob, rivals[_i].bobs_length);
    push(alice, SMALL);
    const struct times step = rivals[_i].step, total = run_steps(2000, step);
    const uint64_t gap = MAX(total.alice_us, total.bob_us) - MIN(total.alice_us, total.bob_us);
    ck_assert_msg(gap <= MAX(step.alice_us, step.bob_us), "%s: %ju us apart", rivals[_i].name,
                  (uintmax_t)gap);
}
END_TEST

START_TEST(a_newcomer_goes_next_but_has_banked_no_credit) {
    const struct times step = {100, 100};
    for (int i = 0; i < 10; i++) push(bob, SMALL);
    run_steps(1000, step);
    push(alice, SMALL);
    ck_assert_uint_eq(run_steps(1, step).alice_us, 100);
    ck_assert_uint_ge(run_steps(100, step).bob_us, 4900);
}
END_TEST

START_TEST(a_users_jobs_go_in_order_without_those_removed) {
    const struct job *first = push(alice, SMALL);
    struct job *second = push(alice, SMALL);
    const struct job *third = push(alice, SMALL);
    fair_queue_remove(&queue, second);
    ck_assert_ptr_eq(fair_queue_pop(&queue), first);
    ck_assert_ptr_eq(fair_queue_pop(&queue), third);
    ck_assert_ptr_null(fair_queue_pop(&queue));
}
END_TEST

START_TEST(bulk_steps_leave_an_executor_for_a_newcomer_and_one_for_small_steps) {
    for (int i = 0; i < 8; i++) push(bob, BULK);
    while (begin()) continue;
    ck_assert_uint_eq(cpu.busy_executors, EXECUTORS / 2);
    const struct job *newcomer = push(alice, BULK);
    ck_assert_ptr_eq(begin()->job, newcomer);
    push(root, BULK);
    ck_assert_ptr_null(begin());
    const struct job *small = push(alice, SMALL);
    ck_assert_ptr_eq(begin()->job, small);
    ck_assert_uint_eq(cpu.busy_executors, EXECUTORS);
}
END_TEST

START_TEST(steps_in_flight_split_the_time_that_passes) {
    push(alice, SMALL);
    push(bob, SMALL);
    struct executor *first = begin(), *second = begin();
    fair_queue_end(&queue, first, clock_us += 100);
    fair_queue_end(&queue, second, clock_us += 30);
    ck_assert_uint_eq(alice->shares[0].served_ns, 50000);
    ck_assert_uint_eq(bob->shares[0].served_ns, 80000);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("fair-queue");
    TCase *tcase = test_case(suite, "shares");
    tcase_add_checked_fixture(tcase, set_up, tear_down);
    test_add_rows(tcase, users_get_equal_time_to_within_a_step, rivals);
    tcase_add_test(tcase, a_newcomer_goes_next_but_has_banked_no_credit);
    tcase_add_test(tcase, a_users_jobs_go_in_order_without_those_removed);
    tcase_add_test(tcase, bulk_steps_leave_an_executor_for_a_newcomer_and_one_for_small_steps);
    tcase_add_test(tcase, steps_in_flight_split_the_time_that_passes);
    return suite;
}
