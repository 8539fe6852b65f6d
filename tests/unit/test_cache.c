/* The cache of GPU copies and the reservations that evict from it, on a GPU with no memory behind
 * it. The GPU holds four copies, and each user three. */
#include "daemon/memory/cache.h"
#include "daemon/memory/reservation.h"
#include "tests/unit/users.h"

#define COPY_BYTES (32 * MIB)

static struct device gpu;
static struct copy *slots[4];
static struct charge charge;
static unsigned wakes;

static void set_up(void) {
    users_set_up();
    set_limit("gpu_memory", "128M");
    set_limit("user_gpu_memory", "96M");
    gpu = (struct device){.slot = ACCOUNT_FIRST_GPU, .accounting = &users.accounting};
    TAILQ_INIT(&gpu.copies);
    TAILQ_INIT(&gpu.memory_waiters);
    wakes = 0;
}

static void tear_down(void) {
    charge_release(&charge);
    cache_clear(&gpu);
    ck_assert_uint_eq(gpu.copy_bytes, 0);
    users_tear_down();
}

static struct charge copies_for(struct user *user, unsigned count) {
    return charge_for(user, gpu.slot, count * COPY_BYTES);
}

static struct copy *start_load(struct user *user, struct copy **slot) {
    struct charge wanted = copies_for(user, 1), taken = {0};
    struct buffer *buffer;
    wanted.is_reclaimable = true;
    ck_assert(reservation_try(&gpu, &taken, wanted));
    ck_assert_int_eq(buffer_new(&gpu, COPY_BYTES, &taken, &buffer, NULL), UNIQD_OK);
    ck_assert_ptr_nonnull(cache_insert(buffer, slot));
    return *slot;
}

/* A letter for each slot, oldest first: whose copy it gets. */
static void fill(const char *owners) {
    for (size_t i = 0; owners[i]; i++)
        copy_end_load(start_load(owners[i] == 'a' ? alice : bob, &slots[i]));
}

/* An x for each slot that still has its copy. */
static const char *cached(void) {
    static char text[COUNT_OF(slots) + 1];
    for (size_t i = 0; i < COUNT_OF(slots); i++) text[i] = slots[i] ? 'x' : '-';
    return text;
}

START_TEST(the_least_recently_used_go_first_and_no_more_than_needed) {
    fill("abab");
    buffer_unref(copy_use(slots[0]));
    ck_assert(reservation_try(&gpu, &charge, copies_for(root, 2)));
    ck_assert_str_eq(cached(), "x--x");
    ck_assert_uint_eq(gpu.copy_evictions, 2);
}
END_TEST

START_TEST(a_user_over_its_quota_evicts_only_its_own) {
    fill("baaa");
    ck_assert(reservation_try(&gpu, &charge, copies_for(alice, 1)));
    ck_assert_str_eq(cached(), "x-xx");
}
END_TEST

START_TEST(copies_in_use_or_loading_are_pinned) {
    struct copy *loading = start_load(alice, &slots[0]);
    copy_end_load(start_load(alice, &slots[1]));
    struct buffer *in_use = copy_use(slots[1]);
    for (size_t i = 2; i < 4; i++) copy_end_load(start_load(bob, &slots[i]));
    /* Evicting the other two would not be enough, so they stay too. */
    ck_assert(!reservation_try(&gpu, &charge, copies_for(root, 3)));
    ck_assert_str_eq(cached(), "xxxx");
    ck_assert(reservation_try(&gpu, &charge, copies_for(root, 2)));
    ck_assert(!cache_evict_unused(&gpu, UINT64_MAX));
    ck_assert_str_eq(cached(), "xx--");
    copy_end_load(loading);
    buffer_unref(in_use);
}
END_TEST

static void count_wake(struct copy_waiter *waiter) { wakes++; }

START_TEST(a_copy_evicted_while_loading_lasts_until_it_wakes_its_waiters) {
    struct copy *copy = start_load(alice, &slots[0]);
    struct copy_waiter waiter = {.wake = count_wake};
    LIST_INSERT_HEAD(&copy->waiters, &waiter, link);
    copy_evict(copy);
    ck_assert_str_eq(cached(), "----");
    ck_assert_uint_eq(alice->usage[gpu.slot].used, COPY_BYTES);
    copy_end_load(copy);
    ck_assert_uint_eq(wakes, 1);
    ck_assert_uint_eq(alice->usage[gpu.slot].used, 0);
}
END_TEST

static void count_answer(struct memory_waiter *waiter, uniqd_status status,
                         const uniqd_error *error) {
    ck_assert_int_eq(status, UNIQD_OK);
    wakes++;
}

START_TEST(a_waiter_evicts_a_copy_in_use_and_is_served_once_it_is_released) {
    fill("abab");
    struct buffer *in_use[COUNT_OF(slots)];
    for (size_t i = 0; i < COUNT_OF(slots); i++) in_use[i] = copy_use(slots[i]);
    struct memory_waiter waiter = {copies_for(root, 1), "the array", &charge,
                                   .answer = count_answer};
    ck_assert_int_eq(reservation_wait(&gpu, &waiter, NULL), UNIQD_E_AGAIN);
    reservation_review(&gpu);
    ck_assert_str_eq(cached(), "-xxx");
    ck_assert_uint_eq(wakes, 0);
    for (size_t i = 0; i < COUNT_OF(slots); i++) buffer_unref(in_use[i]);
    reservation_review(&gpu);
    ck_assert_uint_eq(wakes, 1);
    ck_assert_uint_eq(charge.amount, COPY_BYTES);
    ck_assert_str_eq(cached(), "-xxx");
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("cache");
    TCase *tcase = test_case(suite, "eviction");
    tcase_add_checked_fixture(tcase, set_up, tear_down);
    tcase_add_test(tcase, the_least_recently_used_go_first_and_no_more_than_needed);
    tcase_add_test(tcase, a_user_over_its_quota_evicts_only_its_own);
    tcase_add_test(tcase, copies_in_use_or_loading_are_pinned);
    tcase_add_test(tcase, a_copy_evicted_while_loading_lasts_until_it_wakes_its_waiters);
    tcase_add_test(tcase, a_waiter_evicts_a_copy_in_use_and_is_served_once_it_is_released);
    return suite;
}
