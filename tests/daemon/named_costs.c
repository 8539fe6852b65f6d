/* Who pays for what named arrays hold: tables of members, and versions that are still read. */
#include <stdio.h>

#include "tests/daemon/ask_named.h"
#include "tests/daemon/two_users.h"

/* Its table takes about 0.7 MiB once it is open. */
static void store_many_members(struct wire *wire, const char *name) {
    enum { MEMBERS = 200 };
    char note[UNIQD_MAX_NOTE + 1] = "", member[16] = "";
    memset(note, 'n', UNIQD_MAX_NOTE);
    const uint64_t put = EXPECT_OK(ask_put(wire, name, true, 0)).put;
    for (int i = 0; i < MEMBERS; snprintf(member, sizeof member, "%d", ++i))
        EXPECT_OK(ask_empty_member(wire, put, member, note));
    EXPECT_OK(ask_commit(wire, put));
}

START_TEST(tables_are_charged_and_idle_ones_make_way) {
    static const char *const names[] = {"a", "b", "c", "d", "e", "f"};
    scene = TEST_DAEMON(.arguments = {"--limit", "user_host_memory=2M"});
    struct wire wire = wire_open(scene, TEST_UNIX);
    for (size_t i = 0; i < COUNT_OF(names); i++) store_many_members(&wire, names[i]);
    for (size_t i = 0; i < COUNT_OF(names); i++) {
        EXPECT_OK(ask_lookup(&wire, names[i]));
        const uint64_t held = ask_report(&wire).own[UNIQD_RESOURCE_HOST_BYTES];
        ck_assert(held > MIB / 2 && held <= 2 * MIB);
    }
    const uniqd_array all = new_resident(&wire, 2 * MIB, UNIQD_ON_CPU);
    EXPECT(ask_lookup(&wire, "a"), UNIQD_E_LIMIT, "table of members needs");
    EXPECT_OK(ask_release(&wire, all.handle));

    size_t held = 0;
    for (; ask_lookup(&wire, names[held]).status == UNIQD_OK; held++) {
        ck_assert_uint_lt(held, 3);
        EXPECT_OK(ask_open(&wire, named_array(&wire, names[held])));
    }
    EXPECT(ask_lookup(&wire, names[held]), UNIQD_E_LIMIT, "(user_host_memory)");
    close_card(&wire);
}
END_TEST

START_TEST(a_lack_of_host_memory_closes_no_file_that_holds_none) {
    if (!open_simulated((struct test_daemon_options){
            .gpus = TEST_SIMULATED_GPUS,
            .arguments = {"--limit=host_memory=8M", "--limit=user_host_memory=8M"}}))
        return;
    store_ones(&owner, "a", false, MIB, 1);
    const uniqd_job job = job_on(UNIQD_ON_GPU, count_job(named_array(&owner, "a")));
    EXPECT_OK(ask_job(&owner, job, NO_PAYLOAD));
    new_resident(&owner, 4 * MIB, UNIQD_ON_CPU);
    EXPECT(ask_allocate(&stranger, 6 * MIB, UNIQD_ON_CPU), UNIQD_E_LIMIT, "(host_memory)");
    ck_assert_uint_eq(ask_report(&owner).memory_cached, MIB);
    close_all();
}
END_TEST

/* On a slow daemon it outlasts any test. */
static uint64_t begin_reading(struct wire *wire, const char *name) {
    uniqd_job job = job_on(UNIQD_ON_GPU, count_job(named_array(wire, name)));
    job.input.stride = UNIQD_BROADCAST;
    job.input.length = 1024 * GIB;
    const uint64_t id = send_job(wire, job, NO_PAYLOAD);
    EVENTUALLY(ask_list_jobs(wire).last_job_progress > 0);
    return id;
}

static uint64_t disk_of(struct wire *wire) {
    return EXPECT_OK(ask_report(wire)).own[UNIQD_RESOURCE_DISK_BYTES];
}

#define ROOM_FOR_TWO                                                                               \
    .gpus = TEST_SIMULATED_GPUS, .arguments = {"--slice-bytes=4096", "--limit=user_disk=2500K"},   \
    .environment = {"UNIQD_SIMULATED_DELAY_US=2000"}

START_TEST(a_replaced_version_counts_while_a_job_reads_it) {
    scene = TEST_DAEMON(ROOM_FOR_TWO);
    struct wire wire = wire_open(scene, TEST_UNIX);
    store_ones(&wire, "a", false, MIB, 1);
    const uint64_t one = disk_of(&wire), job = begin_reading(&wire, "a");
    store_ones(&wire, "a", false, MIB, 2);
    ck_assert_uint_eq(disk_of(&wire), 2 * one);
    EXPECT(ask_put(&wire, "a", false, MIB), UNIQD_E_LIMIT, "(user_disk)");
    const uint64_t cancel = send_cancel(&wire, job);
    EXPECT(reply_to(&wire, job), UNIQD_E_CANCELLED, "asked");
    EXPECT_OK(reply_to(&wire, cancel));
    ck_assert_uint_eq(disk_of(&wire), one);
    close_card(&wire);
}
END_TEST

START_TEST(a_reader_keeps_no_version_past_its_quota) {
    if (!open_simulated((struct test_daemon_options){ROOM_FOR_TWO})) return;
    uniqd_array views[3];
    for (size_t i = 0; i < COUNT_OF(views); i++) {
        store_ones(&owner, "a", true, MIB, i);
        const uniqd_array theirs = named_array(&stranger, "54331/a");
        views[i] = bytes_at(EXPECT_OK(ask_open(&stranger, theirs)).handle, 0, MIB);
    }
    const uint64_t job = begin_reading(&stranger, "54331/a"), two = disk_of(&stranger);
    EXPECT_OK(ask_remove(&owner, "a"));
    EXPECT(reply_to(&stranger, job), UNIQD_E_CHANGED, "(user_disk)");
    EXPECT(ask_job(&stranger, count_job(views[2]), NO_PAYLOAD), UNIQD_E_CHANGED, "(user_disk)");
    ck_assert_uint_eq(count_of(&stranger, views[1]), 1);
    ck_assert(disk_of(&stranger) == two && disk_of(&owner) == 0);
    for (size_t i = 0; i < COUNT_OF(views); i++) EXPECT_OK(ask_release(&stranger, views[i].handle));
    ck_assert_uint_eq(disk_of(&stranger), 0);
    close_all();
}
END_TEST

START_TEST(a_removal_spoils_no_readers_job_in_place) {
    if (!open_simulated((struct test_daemon_options){ROOM_FOR_TWO})) return;
    store_ones(&owner, "a", true, MIB, MIB);
    store_ones(&stranger, "most of its quota", false, 2 * MIB, 0);
    const uniqd_array own = new_resident(&stranger, MIB, UNIQD_ON_GPU);
    const uniqd_job select = {.operation = UNIQD_OP_SELECT,
                              .on = UNIQD_ON_GPU,
                              .input = named_array(&stranger, "54331/a"),
                              .carry = own,
                              .carried = own};
    const uint64_t job = send_job(&stranger, select, NO_PAYLOAD);
    EVENTUALLY(ask_list_jobs(&root).progress > 0);
    EXPECT_OK(ask_remove(&owner, "a"));
    ck_assert_uint_eq(EXPECT_OK(reply_to(&stranger, job)).result.count, MIB);
    close_all();
}
END_TEST

static uint64_t count_all_pages(struct wire *wire, uint64_t hidden) {
    uint64_t count = 0;
    for (struct reply page = {.more = true}; page.more; count += page.listed) {
        page = EXPECT_OK(ask_list(wire, page.last_uid, page.last_name));
        ck_assert_uint_eq(page.hidden, hidden);
    }
    return count;
}

START_TEST(pages_merge_ones_own_arrays_with_public_ones) {
    enum { EACH = 60, PUBLIC = EACH / 3, PRIVATE = EACH - PUBLIC };
    if (!open_simulated((struct test_daemon_options){0})) return;
    struct wire *const users[] = {&root, &owner, &stranger};
    for (size_t i = 0; i < COUNT_OF(users) * EACH; i++) {
        char name[16];
        snprintf(name, sizeof name, "%zu", i % EACH);
        store_ones(users[i / EACH], name, i % 3 == 0, 1, 1);
    }
    ck_assert_uint_eq(count_all_pages(&root, 0), 3 * EACH);
    ck_assert_uint_eq(count_all_pages(&owner, 2 * PRIVATE), EACH + 2 * PUBLIC);
    store_ones(&owner, "1", true, 1, 1);
    EXPECT_OK(ask_remove(&owner, "2"));
    ck_assert_uint_eq(count_all_pages(&stranger, 2 * PRIVATE - 2), EACH + 2 * PUBLIC + 1);
    close_all();
}
END_TEST

void add_named_cost_tests(Suite *suite) {
    TCase *tcase = test_case(suite, "named-costs");
    tcase_add_test(tcase, tables_are_charged_and_idle_ones_make_way);
    tcase_add_test(tcase, a_lack_of_host_memory_closes_no_file_that_holds_none);
    tcase_add_test(tcase, a_replaced_version_counts_while_a_job_reads_it);
    tcase_add_test(tcase, a_reader_keeps_no_version_past_its_quota);
    tcase_add_test(tcase, a_removal_spoils_no_readers_job_in_place);
    tcase_add_test(tcase, pages_merge_ones_own_arrays_with_public_ones);
}
