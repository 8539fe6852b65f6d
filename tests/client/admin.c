/* Seeing and cancelling the jobs of other connections, and what each user has taken. */
#include <unistd.h>

#include "tests/client/cases.h"
#include "tests/client/named.h"

static struct client_fixture fixture_of_two_users(const char *delay) {
    struct client_fixture fixture = {
        .daemon = TEST_DAEMON(.gpus = TEST_SIMULATED_GPUS, .environment = {delay})};
    fixture.client = connect_with(OPTIONS(.address = fixture.daemon->unix_url, .on = UNIQD_ON_GPU));
    return fixture;
}

START_TEST(jobs_are_listed_and_cancelled_from_any_connection_of_their_user) {
    enum { EACH = 150, JOBS = 2 * EACH }; /* more than a page */
    const struct client_fixture fixture =
        fixture_of_two_users("UNIQD_SIMULATED_DELAY_US=3600000000");
    uniqd_client *second = connect_with(OPTIONS(.address = fixture.daemon->unix_url));
    uniqd_client *other = connect_other_user(&fixture);
    uniqd_array array;
    MUST(uniqd_alloc_resident(fixture.client, UNIQD_I32, SMALL, UNIQD_ON_GPU, &array, &err));
    submit(fixture.client, unique_in_place(array));
    for (int i = 1; i < EACH; i++) submit(fixture.client, count_runs(array));
    MUST(uniqd_ping(fixture.client, &err));
    for (int i = 0; i < EACH; i++) submit(second, count_runs(array));

    uniqd_job_listing jobs, seen;
    MUST(uniqd_list_jobs(second, &jobs, &err));
    ck_assert_uint_eq(jobs.count, JOBS);
    for (int i = 1; i < JOBS; i++) ck_assert_uint_lt(jobs.entries[i - 1].id, jobs.entries[i].id);
    const uniqd_job_entry *first = &jobs.entries[0], *next = &jobs.entries[1];
    ck_assert_str_eq(uniqd_operation_name(first->operation), "unique");
    ck_assert_str_eq(uniqd_job_state_name(first->state), "running");
    ck_assert_str_eq(uniqd_job_state_name(next->state), "waiting");
    ck_assert(next->uid == getuid() && next->pid == (uint32_t)getpid());
    ck_assert(next->place == UNIQD_ON_GPU && next->done == 0 && next->total == SMALL);

    MUST(uniqd_list_jobs(other, &seen, &err));
    ck_assert(seen.count == 0 && seen.other_jobs == JOBS && seen.other_running == 1);
    EXPECT(uniqd_cancel_job(other, next->id, &err), UNIQD_E_NOT_FOUND, NULL);
    MUST(uniqd_cancel_job(second, next->id, &err));
    EXPECT(collect(fixture.client).status, UNIQD_E_CANCELLED, NULL);
    EXPECT(uniqd_cancel_job(second, next->id, &err), UNIQD_E_NOT_FOUND, NULL);

    uniqd_job_listing_free(&jobs);
    uniqd_job_listing_free(&seen);
    test_daemon_kill(fixture.daemon);
    uniqd_close(second);
    uniqd_close(other);
    fixture_close(fixture);
}
END_TEST

START_TEST(the_report_has_ones_own_usage_and_the_sum_of_the_others) {
    const struct client_fixture fixture = fixture_of_two_users(NULL);
    uniqd_client *other = connect_other_user(&fixture);
    put_steps(fixture.client, "a", LARGE, UNIQD_PRIVATE);
    uniqd_named *named = look_up(fixture.client, "a");
    expect_runs(fixture.client, named->members[0].array);

    const uniqd_report own = report_of(fixture.client), seen = report_of(other);
    ck_assert_uint_eq(own.users[0].uid, getuid());
    ck_assert_uint_eq(own.users[0].used[UNIQD_RESOURCE_NAMES], 1);
    ck_assert_uint_ge(own.users[0].used[UNIQD_RESOURCE_DISK_BYTES], named->entry.bytes);
    ck_assert_uint_gt(own.users[0].limit[UNIQD_RESOURCE_DISK_BYTES], named->entry.bytes);
    uint64_t cached = 0;
    for (uint32_t i = 0; i < own.device_count; i++) cached += own.devices[i].memory_cached;
    ck_assert_uint_ge(cached, LARGE * sizeof(int32_t));

    ck_assert(seen.user_count == 1 && seen.users[0].uid == TEST_OTHER_UID);
    ck_assert_uint_eq(seen.users[0].used[UNIQD_RESOURCE_NAMES], 0);
    ck_assert_uint_eq(seen.others.used[UNIQD_RESOURCE_NAMES], 1);
    uniqd_named_free(named);
    uniqd_close(other);
    fixture_close(fixture);
}
END_TEST

void add_admin_tests(TCase *tcase) {
    tcase_add_test(tcase, jobs_are_listed_and_cancelled_from_any_connection_of_their_user);
    tcase_add_test(tcase, the_report_has_ones_own_usage_and_the_sum_of_the_others);
}
