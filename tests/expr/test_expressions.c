/* Random expressions, run through libuniqd on every back end, against the reference.
 *
 * CK_RUN_CASE picks a back end, UNIQD_TEST_SEED another sample, and UNIQD_TEST_EXPRESSIONS its
 * size.
 */
#include <stdio.h>
#include <stdlib.h>

#include "tests/differential/target.h"
#include "tests/expr/generate.h"

enum { TIMEOUT_S = 1800 };

/* diff, which lists where two arrays differ, needs as many members in one as in the other. */
static bool can_list(const uniqd_job *job) {
    return !job->other.type || array_members(&job->input, NULL) == array_members(&job->other, NULL);
}

static void check_on(const struct target *target, const struct expr_case *expr) {
    uint64_t indices[EXPR_LENGTH], mask[EXPR_LENGTH / 64 + 1] = {0};
    uniqd_job job = expr->job;
    job.operation = job.other.type ? UNIQD_OP_DIFF : UNIQD_OP_SELECT;
    job.indices = (uniqd_array){UNIQD_U64, EXPR_LENGTH, .data = indices};
    job.on = target->backend->on;
    uniqd_result result;
    uniqd_error err;
    if (uniqd_run(target->clients[TEST_UNIX], &job, &result, &err))
        ck_abort_msg("%.1000s: %s", expr->text, err.message);
    ck_assert_int_eq(result.ran_on, job.on);
    for (uint64_t i = 0; i < result.count; i++) {
        if (indices[i] >= EXPR_LENGTH) ck_abort_msg("an index is out of range");
        mask[indices[i] / 64] |= UINT64_C(1) << indices[i] % 64;
    }
    expr_case_check(expr, mask, target->backend->name);
}

/* These two repeat themselves enough to become loops in a GPU's source. */
static void check_long_list(const struct target *target, struct expr_case *expr) {
    int32_t numbers[EXPR_LENGTH];
    char *end = stpcpy(expr->text, "x in (");
    for (int i = 0; i < EXPR_LENGTH; i++) {
        numbers[i] = i;
        expr->is_hit[i] = i % 3 == 1;
        if (expr->is_hit[i]) end += sprintf(end, "%d,", i);
    }
    stpcpy(end, ")");
    expr->job =
        UNIQD_JOB(.input = {UNIQD_I32, EXPR_LENGTH, .data = numbers}, .predicate.text = expr->text);
    check_on(target, expr);
}

static void check_long_field(const struct target *target, struct expr_case *expr) {
    enum { ITEMS = 100 };
    const uniqd_field field = {.type = UNIQD_F32, .count = ITEMS};
    const uniqd_record record = {sizeof(float[ITEMS]), 1, &field};
    float(*items)[ITEMS] = test_alloc(EXPR_LENGTH * sizeof *items);
    for (int i = 0; i < EXPR_LENGTH; i++) {
        expr->is_hit[i] = i % 2;
        items[i][i / 2 % ITEMS] = expr->is_hit[i] ? 1.0F : -0.0F;
    }
    expr->job = UNIQD_JOB(.input = {UNIQD_RECORD, EXPR_LENGTH, items, .record = &record},
                          .predicate.text = "x");
    check_on(target, expr);
    free(items);
}

START_TEST(random_expressions_give_the_reference_bits) {
    struct target target;
    if (!target_open(&target, &test_backends[_i], NULL)) return;
    struct rng rng = rng_for((uint64_t)_i);
    struct expr_case *expr = test_alloc(sizeof *expr);
    for (uint64_t left = test_setting("UNIQD_TEST_EXPRESSIONS", 150); left; left--) {
        do expr_case_generate(expr, &rng);
        while (!can_list(&expr->job));
        check_on(&target, expr);
    }
    check_long_list(&target, expr);
    check_long_field(&target, expr);
    free(expr);
    target_close(&target);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("expressions");
    for (int i = 0; i < (int)COUNT_OF(test_backends); i++) {
        TCase *tcase = test_case(suite, test_backends[i].name);
        tcase_set_timeout(tcase, TIMEOUT_S);
        tcase_add_loop_test(tcase, random_expressions_give_the_reference_bits, i, i + 1);
    }
    return suite;
}
