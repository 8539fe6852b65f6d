/* Random expressions, run through libuniqd on every back end, against the reference.
 *
 * CK_RUN_CASE picks a back end, UNIQD_TEST_SEED another sample, and UNIQD_TEST_EXPRESSIONS its
 * size.
 */
#include <stdio.h>
#include <stdlib.h>

#include "tests/differential/target.h"
#include "tests/expr/problem.h"

enum { TIMEOUT_S = 1800 };

/* diff, which lists where two arrays differ, needs as many members in one as in the other. */
static bool can_list(const uniqd_job *job) {
    return !job->other.type || array_members(&job->input, NULL) == array_members(&job->other, NULL);
}

static void check_on(const struct target *target, const struct problem *problem) {
    uint64_t indices[PROBLEM_LENGTH], mask[PROBLEM_LENGTH / 64 + 1] = {0};
    uniqd_job job = problem->job;
    job.operation = job.other.type ? UNIQD_OP_DIFF : UNIQD_OP_SELECT;
    job.indices = (uniqd_array){UNIQD_U64, PROBLEM_LENGTH, .data = indices};
    job.on = target->back_end->on;
    uniqd_result result;
    uniqd_error err;
    if (uniqd_run(target->clients[TEST_UNIX], &job, &result, &err))
        ck_abort_msg("%.1000s: %s", problem->text, err.message);
    ck_assert_int_eq(result.ran_on, job.on);
    for (uint64_t i = 0; i < result.count; i++) {
        if (indices[i] >= PROBLEM_LENGTH) ck_abort_msg("an index is out of range");
        mask[indices[i] / 64] |= UINT64_C(1) << indices[i] % 64;
    }
    problem_check(problem, mask, target->back_end->name);
}

/* These two repeat themselves enough to become loops in a GPU's source. */
static void check_long_list(const struct target *target, struct problem *problem) {
    int32_t numbers[PROBLEM_LENGTH];
    char *end = stpcpy(problem->text, "x in (");
    for (int i = 0; i < PROBLEM_LENGTH; i++) {
        numbers[i] = i;
        problem->is_hit[i] = i % 3 == 1;
        if (problem->is_hit[i]) end += sprintf(end, "%d,", i);
    }
    stpcpy(end, ")");
    problem->job = UNIQD_JOB(.input = {UNIQD_I32, PROBLEM_LENGTH, .data = numbers},
                             .predicate.text = problem->text);
    check_on(target, problem);
}

static void check_long_field(const struct target *target, struct problem *problem) {
    enum { ITEMS = 100 };
    const uniqd_field field = {.type = UNIQD_F32, .count = ITEMS};
    const uniqd_record record = {sizeof(float[ITEMS]), 1, &field};
    float(*items)[ITEMS] = test_alloc(PROBLEM_LENGTH * sizeof *items);
    for (int i = 0; i < PROBLEM_LENGTH; i++) {
        problem->is_hit[i] = i % 2;
        items[i][i / 2 % ITEMS] = problem->is_hit[i] ? 1.0F : -0.0F;
    }
    problem->job = UNIQD_JOB(.input = {UNIQD_RECORD, PROBLEM_LENGTH, items, .record = &record},
                             .predicate.text = "x");
    check_on(target, problem);
    free(items);
}

START_TEST(random_expressions_give_the_reference_bits) {
    struct target target;
    if (!target_open(&target, &back_ends[_i], NULL)) return;
    struct rng rng = rng_for((uint64_t)_i);
    struct problem *problem = test_alloc(sizeof *problem);
    for (uint64_t left = test_setting("UNIQD_TEST_EXPRESSIONS", 150); left; left--) {
        do problem_draw(problem, &rng);
        while (!can_list(&problem->job));
        check_on(&target, problem);
    }
    check_long_list(&target, problem);
    check_long_field(&target, problem);
    free(problem);
    target_close(&target);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("expressions");
    for (int i = 0; i < (int)COUNT_OF(back_ends); i++) {
        TCase *tcase = test_case(suite, back_ends[i].name);
        tcase_set_timeout(tcase, TIMEOUT_S);
        tcase_add_loop_test(tcase, random_expressions_give_the_reference_bits, i, i + 1);
    }
    return suite;
}
