/* Who pays for what named arrays hold: tables of members, and versions that are still read. */
#include <stdio.h>

#include "tests/daemon/cases.h"
#include "tests/daemon/rpc_named.h"
#include "tests/daemon/two_users.h"

/* Its table takes about 0.7 MiB once it is open. */
static void store_many_members(struct wire *wire, const char *name) {
    enum { MEMBERS = 200 };
    char note[UNIQD_MAX_NOTE + 1] = "", member[16] = "";
    memset(note, 'n', UNIQD_MAX_NOTE);
    const uint64_t put = EXPECT_OK(rpc_put(wire, name, true, 0)).put;
    for (int i = 0; i < MEMBERS; snprintf(member, sizeof member, "%d", ++i))
        EXPECT_OK(rpc_empty_member(wire, put, member, note));
    EXPECT_OK(rpc_commit(wire, put));
}

START_TEST(tables_are_charged_and_idle_ones_are_evicted) {
    static const char *const names[] = {"a", "b", "c", "d", "e", "f"};
    fixture = TEST_DAEMON(.arguments = {"--limit", "user_host_memory=2M"});
    struct wire wire = wire_open(fixture, TEST_UNIX);
    for (size_t i = 0; i < COUNT_OF(names); i++) store_many_members(&wire, names[i]);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        EXPECT_OK(rpc_lookup(&wire, names[i]));
        const uint64_t held = rpc_report(&wire).own[UNIQD_RESOURCE_HOST_BYTES];
        ck_assert(held > MIB / 2 && held <= 2 * MIB);
    }
    const uniqd_array all = new_resident(&wire, 2 * MIB, UNIQD_ON_CPU);
    EXPECT(rpc_lookup(&wire, "a"), UNIQD_E_LIMIT, "table of members needs");
    EXPECT_OK(rpc_release(&wire, all.handle));

    size_t held = 0;
    for (; rpc_lookup(&wire, names[held]).status == UNIQD_OK; held++) {
        ck_assert_uint_lt(held, 3);
        EXPECT_OK(rpc_open(&wire, named_array(&wire, names[held])));
    }
    EXPECT(rpc_lookup(&wire, names[held]), UNIQD_E_LIMIT, "(user_host_memory)");
    close_and_stop(&wire);
}
END_TEST

START_TEST(a_lack_of_host_memory_closes_no_file_that_holds_none) {
    if (!open_simulated((struct test_daemon_options){
            .gpus = TEST_SIMULATED_GPUS,
            .arguments = {"--limit=host_memory=8M", "--limit=user_host_memory=8M"}}))
        return;
    store_ones(&owner, "a", false, MIB, 1);
    const uniqd_job job = job_on(UNIQD_ON_GPU, count_job(named_array(&owner, "a")));
    EXPECT_OK(rpc_job(&owner, job, NO_PAYLOAD));
    new_resident(&owner, 4 * MIB, UNIQD_ON_CPU);
    EXPECT(rpc_allocate(&other_user, 6 * MIB, UNIQD_ON_CPU), UNIQD_E_LIMIT, "(host_memory)");
    ck_assert_uint_eq(rpc_report(&owner).memory_cached, MIB);
    close_all();
}
END_TEST

/* On a slow daemon it outlasts any test. */
static uint64_t begin_reading(struct wire *wire, const char *name) {
    uniqd_job job = job_on(UNIQD_ON_GPU, count_job(named_array(wire, name)));
    job.input.stride = UNIQD_BROADCAST;
    job.input.length = 1024 * GIB;
    const uint64_t id = send_job(wire, job, NO_PAYLOAD);
    EVENTUALLY(rpc_list_jobs(wire).last_job_progress > 0);
    return id;
}

static uint64_t disk_of(struct wire *wire) {
    return EXPECT_OK(rpc_report(wire)).own[UNIQD_RESOURCE_DISK_BYTES];
}

#define QUOTA_FOR_TWO                                                                              \
    .gpus = TEST_SIMULATED_GPUS, .arguments = {"--slice-bytes=4096", "--limit=user_disk=2500K"},   \
    .environment = {"UNIQD_SIMULATED_DELAY_US=2000"}

START_TEST(a_replaced_version_counts_while_a_job_reads_it) {
    fixture = TEST_DAEMON(QUOTA_FOR_TWO);
    struct wire wire = wire_open(fixture, TEST_UNIX);
    store_ones(&wire, "a", false, MIB, 1);
    const uint64_t one = disk_of(&wire), job = begin_reading(&wire, "a");
    store_ones(&wire, "a", false, MIB, 2);
    ck_assert_uint_eq(disk_of(&wire), 2 * one);
    EXPECT(rpc_put(&wire, "a", false, MIB), UNIQD_E_LIMIT, "(user_disk)");
    const uint64_t cancel = send_cancel(&wire, job);
    EXPECT(reply_to(&wire, job), UNIQD_E_CANCELLED, "asked");
    EXPECT_OK(reply_to(&wire, cancel));
    ck_assert_uint_eq(disk_of(&wire), one);
    close_and_stop(&wire);
}
END_TEST

START_TEST(a_reader_keeps_no_version_past_its_quota) {
    if (!open_simulated((struct test_daemon_options){QUOTA_FOR_TWO})) return;
    uniqd_array views[3];
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        store_ones(&owner, "a", true, MIB, i);
        const uniqd_array theirs = named_array(&other_user, "54331/a");
        views[i] = bytes_at(EXPECT_OK(rpc_open(&other_user, theirs)).handle, 0, MIB);
    }
    const uint64_t job = begin_reading(&other_user, "54331/a"), two = disk_of(&other_user);
    EXPECT_OK(rpc_remove(&owner, "a"));
    EXPECT(reply_to(&other_user, job), UNIQD_E_CHANGED, "(user_disk)");
    EXPECT(rpc_job(&other_user, count_job(views[2]), NO_PAYLOAD), UNIQD_E_CHANGED, "(user_disk)");
    ck_assert_uint_eq(count_of(&other_user, views[1]), 1);
    ck_assert(disk_of(&other_user) == two && disk_of(&owner) == 0);
    for (size_t i = 0; i < COUNT_OF(views); i++)
        EXPECT_OK(rpc_release(&other_user, views[i].handle));
    ck_assert_uint_eq(disk_of(&other_user), 0);
    close_all();
}
END_TEST

START_TEST(a_removal_spoils_no_readers_job_in_place) {
    if (!open_simulated((struct test_daemon_options){QUOTA_FOR_TWO})) return;
    store_ones(&owner, "a", true, MIB, MIB);
    store_ones(&other_user, "most of its quota", false, 2 * MIB, 0);
    const uniqd_array own = new_resident(&other_user, MIB, UNIQD_ON_GPU);
    const uniqd_job select = {.operation = UNIQD_OP_SELECT,
                              .on = UNIQD_ON_GPU,
                              .input = named_array(&other_user, "54331/a"),
                              .carry = own,
                              .carried = own};
    const uint64_t job = send_job(&other_user, select, NO_PAYLOAD);
    EVENTUALLY(rpc_list_jobs(&root).progress > 0 || wire_has_input(&other_user));
    EXPECT_OK(rpc_remove(&owner, "a"));
    ck_assert_uint_eq(EXPECT_OK(reply_to(&other_user, job)).result.count, MIB);
    close_all();
}
END_TEST

static uint64_t count_all_pages(struct wire *wire, uint64_t hidden) {
    uint64_t count = 0;
    for (struct reply page = {.more = true}; page.more; count += page.listed) {
        page = EXPECT_OK(rpc_list(wire, page.last_uid, page.last_name));
        ck_assert_uint_eq(page.hidden, hidden);
    }
    return count;
}

START_TEST(pages_merge_ones_own_arrays_with_public_ones) {
    enum { EACH = 60, PUBLIC = EACH / 3, PRIVATE = EACH - PUBLIC };
    if (!open_simulated((struct test_daemon_options){0})) return;
    struct wire *const users[] = {&root, &owner, &other_user};
    for (size_t i = 0; i < COUNT_OF(users) * EACH; i++) {
        char name[16];
        snprintf(name, sizeof name, "%zu", i % EACH);
        store_ones(users[i / EACH], name, i % 3 == 0, 1, 1);
    }
    ck_assert_uint_eq(count_all_pages(&root, 0), 3 * EACH);
    ck_assert_uint_eq(count_all_pages(&owner, 2 * PRIVATE), EACH + 2 * PUBLIC);
    store_ones(&owner, "1", true, 1, 1);
    EXPECT_OK(rpc_remove(&owner, "2"));
    ck_assert_uint_eq(count_all_pages(&other_user, 2 * PRIVATE - 2), EACH + 2 * PUBLIC + 1);
    close_all();
}
END_TEST

void add_named_cost_tests(Suite *suite) {
    TCase *tcase = test_case(suite, "named-costs");
    tcase_add_test(tcase, tables_are_charged_and_idle_ones_are_evicted);
    tcase_add_test(tcase, a_lack_of_host_memory_closes_no_file_that_holds_none);
    tcase_add_test(tcase, a_replaced_version_counts_while_a_job_reads_it);
    tcase_add_test(tcase, a_reader_keeps_no_version_past_its_quota);
    tcase_add_test(tcase, a_removal_spoils_no_readers_job_in_place);
    tcase_add_test(tcase, pages_merge_ones_own_arrays_with_public_ones);
}
