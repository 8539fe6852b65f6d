/* Charges against a user's quota and the machine-wide cap. */
#include "tests/unit/users.h"

static uniqd_error error;

static uniqd_status take(struct charge *charge, struct user *user, enum account account,
                         uint64_t amount) {
    return charge_take(charge, charge_for(user, account, amount), "the array", &error);
}

static void set_up(void) {
    users_set_up();
    set_limit("host_memory", "96M");
    set_limit("user_host_memory", "64M");
}

static const struct {
    const char *name;
    uint64_t bytes, charged; /* 0 if it is refused */
} sizes[] = {
    {"nothing", 0, CHARGE_UNIT},
    {"one byte past a unit", CHARGE_UNIT + 1, 2 * (uint64_t)CHARGE_UNIT},
    {"exactly the quota", 64 * MIB, 64 * MIB},
    {"one byte over", 64 * MIB + 1, 0},
    {"the largest size", UINT64_MAX, 0},
};

START_TEST(a_charge_is_rounded_up_and_stops_at_the_quota) {
    struct charge charge = {0};
    const uniqd_status status = take(&charge, alice, ACCOUNT_HOST, sizes[_i].bytes);
    ck_assert_msg(status == (sizes[_i].charged ? UNIQD_OK : UNIQD_E_LIMIT), "%s", sizes[_i].name);
    ck_assert_uint_eq(alice->usage[ACCOUNT_HOST].used, sizes[_i].charged);
    ck_assert_uint_eq(users.accounting.usage[ACCOUNT_HOST].used, sizes[_i].charged);
    charge_release(&charge);
    ck_assert_uint_eq(alice->usage[ACCOUNT_HOST].used, 0);
}
END_TEST

START_TEST(a_refusal_names_the_limit_and_a_refund_lifts_it) {
    struct charge first = {0}, second = {0};
    ck_assert_int_eq(take(&first, alice, ACCOUNT_HOST, 48 * MIB), UNIQD_OK);
    ck_assert_int_eq(take(&second, alice, ACCOUNT_HOST, 32 * MIB), UNIQD_E_LIMIT);
    ck_assert_str_eq(error.message, "the array needs 32 MiB of host memory, but uid 61001 has 16 "
                                    "MiB left of its limit of 64 MiB (user_host_memory)");
    ck_assert_int_eq(take(&second, bob, ACCOUNT_HOST, 64 * MIB), UNIQD_E_LIMIT);
    ck_assert_str_eq(error.message, "the array needs 64 MiB of host memory, but the daemon has 48 "
                                    "MiB left of its limit of 96 MiB (host_memory)");
    charge_release(&first);
    ck_assert_int_eq(take(&second, bob, ACCOUNT_HOST, 64 * MIB), UNIQD_OK);
    charge_release(&second);
}
END_TEST

START_TEST(a_grown_and_moved_charge_is_refunded_once) {
    struct charge charge = {0};
    const uint64_t totals[] = {8 * MIB, 64 * MIB, MIB};
    for (size_t i = 0; i < COUNT_OF(totals); i++)
        ck_assert_int_eq(charge_grow(&charge, charge_for(alice, ACCOUNT_HOST, totals[i]), "", NULL),
                         UNIQD_OK);
    struct charge moved = charge_move(&charge);
    charge_release(&charge);
    ck_assert_uint_eq(alice->usage[ACCOUNT_HOST].used, 64 * MIB);
    charge_release(&moved);
    charge_release(&moved);
    ck_assert_uint_eq(users.accounting.refunds[ACCOUNT_HOST], 1);
}
END_TEST

START_TEST(reclaimable_memory_refuses_now_but_not_for_ever) {
    struct charge scratch = {0}, wanted = charge_for(alice, ACCOUNT_HOST, 48 * MIB);
    wanted.is_reclaimable = true;
    charge_force(&scratch, wanted);
    ck_assert_int_eq(charge_shortage(wanted), OVER_QUOTA);
    ck_assert_int_eq(charge_shortage(charge_for(bob, ACCOUNT_HOST, 64 * MIB)), OVER_CAP);
    ck_assert_int_eq(charge_check_possible(wanted, "", NULL), UNIQD_OK);
    ck_assert_uint_eq(charge_most(alice, ACCOUNT_HOST), 64 * MIB);
    charge_release(&scratch);
}
END_TEST

START_TEST(a_lowered_limit_keeps_what_is_held) {
    struct charge held = {0}, more = {0};
    ck_assert_int_eq(take(&held, alice, ACCOUNT_HOST, 32 * MIB), UNIQD_OK);
    set_limit("user_host_memory", "25%");
    ck_assert_uint_eq(user_quota(alice, ACCOUNT_HOST), 24 * MIB);
    ck_assert_int_eq(take(&more, alice, ACCOUNT_HOST, 1), UNIQD_E_LIMIT);
    ck_assert_uint_eq(alice->usage[ACCOUNT_HOST].used, 32 * MIB);
    charge_release(&held);
}
END_TEST

START_TEST(an_own_quota_is_one_users_and_stays_under_the_cap) {
    ck_assert_int_eq(policy_set_quota(&policy, "61001", "user_host_memory", "1G", NULL), UNIQD_OK);
    users_apply(&users, &users.accounting.limits, &policy);
    ck_assert_uint_eq(user_quota(alice, ACCOUNT_HOST), 96 * MIB);
    ck_assert_uint_eq(user_quota(bob, ACCOUNT_HOST), 64 * MIB);
}
END_TEST

START_TEST(only_root_connects_past_the_cap) {
    struct charge first = {0}, second = {0};
    set_limit("connections", "2");
    set_limit("user_connections", "100%");
    ck_assert_int_eq(take(&first, alice, ACCOUNT_CONNECTIONS, 2), UNIQD_OK);
    ck_assert_int_eq(take(&second, bob, ACCOUNT_CONNECTIONS, 1), UNIQD_E_LIMIT);
    ck_assert_str_eq(error.message,
                     "the daemon already has its limit of 2 connections (connections)");
    ck_assert_int_eq(take(&second, root, ACCOUNT_CONNECTIONS, 1), UNIQD_OK);
    charge_release(&first);
    charge_release(&second);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("quota");
    TCase *tcase = test_case(suite, "charges");
    tcase_add_checked_fixture(tcase, set_up, users_tear_down);
    test_add_rows(tcase, a_charge_is_rounded_up_and_stops_at_the_quota, sizes);
    tcase_add_test(tcase, a_refusal_names_the_limit_and_a_refund_lifts_it);
    tcase_add_test(tcase, a_grown_and_moved_charge_is_refunded_once);
    tcase_add_test(tcase, reclaimable_memory_refuses_now_but_not_for_ever);
    tcase_add_test(tcase, a_lowered_limit_keeps_what_is_held);
    tcase_add_test(tcase, an_own_quota_is_one_users_and_stays_under_the_cap);
    tcase_add_test(tcase, only_root_connects_past_the_cap);
    return suite;
}
