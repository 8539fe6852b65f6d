#include "tests/unit/users.h"

struct policy policy;
struct users users;
struct user *alice, *bob, *root;

void users_set_up(void) {
    struct limits limits;
    limits_set_defaults(&limits);
    users_init(&users, NULL);
    users_apply(&users, &limits, &policy);
    ck_assert_int_eq(user_join(&users, ALICE_UID, &alice, NULL), UNIQD_OK);
    ck_assert_int_eq(user_join(&users, BOB_UID, &bob, NULL), UNIQD_OK);
    ck_assert_int_eq(user_join(&users, 0, &root, NULL), UNIQD_OK);
}

void users_tear_down(void) {
    for (enum account account = 0; account < ACCOUNTS; account++) {
        ck_assert_uint_eq(users.accounting.usage[account].used, 0);
        ck_assert_uint_eq(users.accounting.usage[account].unreclaimable, 0);
    }
    user_unref(alice);
    user_unref(bob);
    user_unref(root);
    ck_assert(LIST_EMPTY(&users.all));
    policy_free(&policy);
}

void set_limit(const char *name, const char *value) {
    ck_assert_int_eq(limits_set(&users.accounting.limits, name, value, NULL), UNIQD_OK);
}
