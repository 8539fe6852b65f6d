/* Two real uids, and root: what each can read, name, free, cancel and take from the other. */
#include "tests/daemon/cases.h"
#include "tests/daemon/rpc_named.h"
#include "tests/daemon/two_users.h"

START_TEST(a_private_array_does_not_exist_for_others) {
    if (!is_root() || !OPEN_ON_GPU(&root, "0", "gpu_memory=1G")) return;
    connect_users();
    const struct reply before = rpc_lookup(&other_user, "54331/a");
    store_ones(&owner, "a", false, 2 * MIB, 3);
    const uniqd_array theirs = named_array(&owner, "54331/a");
    const uniqd_job count = job_on(UNIQD_ON_GPU, count_job(theirs));
    ck_assert_uint_eq(EXPECT_OK(rpc_job(&owner, count, NO_PAYLOAD)).result.count, 3);
    EXPECT(rpc_lookup(&other_user, "54331/a"), UNIQD_E_NOT_FOUND, before.message);
    EXPECT(rpc_job(&other_user, count, NO_PAYLOAD), UNIQD_E_NOT_FOUND, before.message);
    EXPECT(rpc_open(&other_user, theirs), UNIQD_E_NOT_FOUND, before.message);
    EXPECT(rpc_remove(&other_user, "54331/a"), UNIQD_E_NOT_FOUND, before.message);
    EXPECT(rpc_lookup(&other_user, "4295021627/a"), UNIQD_E_NOT_FOUND, "");
    const struct reply listing = EXPECT_OK(rpc_list(&other_user, 0, NULL));
    ck_assert(listing.listed == 0 && listing.hidden == 1);

    const uniqd_array held = bytes_at(EXPECT_OK(rpc_open(&owner, theirs)).handle, 0, 1);
    EXPECT(rpc_job(&other_user, count_job(held), NO_PAYLOAD), UNIQD_E_HANDLE, "");
    EXPECT(rpc_release(&other_user, held.handle), UNIQD_E_HANDLE, "");
    const uint64_t put = EXPECT_OK(rpc_put(&other_user, "copy", false, 1)).put;
    EXPECT(rpc_append_handle(&other_user, put, new_resident(&owner, 1, UNIQD_ON_CPU)),
           UNIQD_E_HANDLE, "");
    store_ones(&other_user, "a", false, 8, 1);
    ck_assert_uint_eq(count_of(&owner, named_array(&owner, "a")), 3);

    ck_assert_uint_eq(rpc_list(&root, 0, NULL).listed, 2);
    EXPECT_OK(rpc_remove(&root, "54331/a"));
    EXPECT(rpc_lookup(&owner, "a"), UNIQD_E_NOT_FOUND, "");
    close_all();
}
END_TEST

START_TEST(a_public_array_is_read_by_all_and_changed_by_its_owner) {
    if (!open_simulated((struct test_daemon_options){0})) return;
    store_ones(&owner, "a", true, MIB, 3);
    store_ones(&root, "b", true, 8, 4);
    ck_assert_uint_eq(count_of(&other_user, named_array(&other_user, "root/b")), 4);
    const uniqd_array theirs = named_array(&other_user, "54331/a");
    ck_assert_uint_eq(count_of(&other_user, theirs), 3);
    ck_assert_uint_eq(rpc_list(&other_user, 0, NULL).listed, 2);
    EXPECT(rpc_remove(&other_user, "54331/a"), UNIQD_E_DENIED, "not yours");

    EXPECT_OK(rpc_open(&other_user, theirs));
    store_ones(&owner, "a", false, MIB, 5);
    EXPECT(rpc_job(&other_user, count_job(theirs), NO_PAYLOAD), UNIQD_E_NOT_FOUND, "");
    EXPECT_OK(rpc_remove(&owner, "a"));
    ck_assert_uint_eq(rpc_report(&owner).own[UNIQD_RESOURCE_DISK_BYTES], 0);
    ck_assert_uint_gt(rpc_report(&other_user).own[UNIQD_RESOURCE_DISK_BYTES], MIB);
    close_all();
}
END_TEST

START_TEST(only_its_user_and_root_see_and_cancel_a_job) {
    if (!open_simulated((struct test_daemon_options){SLOW_DAEMON})) return;
    const uniqd_job job = endless_job(&owner);
    const uint64_t first = send_job(&owner, job, NO_PAYLOAD);
    send_job(&owner, job, NO_PAYLOAD);
    const struct reply own = EXPECT_OK(rpc_list_jobs(&owner)), seen = rpc_list_jobs(&other_user);
    EVENTUALLY(rpc_list_jobs(&other_user).hidden_running == 2);
    ck_assert(!own.hidden_running);
    ck_assert(own.listed == 2 && !own.hidden && !seen.listed && seen.hidden == 2);
    ck_assert_uint_eq(rpc_list_jobs(&root).listed, 2);
    const struct reply report = rpc_report(&other_user);
    ck_assert(report.listed == 1 && !report.own[UNIQD_RESOURCE_GPU_BYTES]);
    ck_assert_uint_eq(report.others[UNIQD_RESOURCE_GPU_BYTES], job.input.length);
    ck_assert_uint_eq(rpc_report(&root).listed, 3);

    EXPECT(rpc_cancel_job(&other_user, own.first_job), UNIQD_E_NOT_FOUND, "not yours");
    EXPECT_OK(reply_to(&other_user, send_cancel(&other_user, first)));
    EXPECT_OK(rpc_cancel_job(&root, own.first_job));
    EXPECT(reply_to(&owner, first), UNIQD_E_CANCELLED, "root asked");
    struct wire again = open_as(OWNER);
    EXPECT_OK(rpc_cancel_job(&again, own.first_job + 1));
    EXPECT(reply_to(&owner, first + 1), UNIQD_E_CANCELLED, "its user asked");
    wire_close(&again);
    close_all();
}
END_TEST

START_TEST(reused_memory_shows_nothing_of_its_last_user) {
    enum { BYTES = 4 * MIB };
    if (!is_root() || !OPEN_ON_GPU(&root, "0", "gpu_memory=8M")) return;
    connect_users();
    const struct shared secret = new_shared(&owner, BYTES), seen = new_shared(&other_user, BYTES);
    for (size_t i = 0; i < BYTES; i++) secret.bytes[i] = 1 + i % 2;
    const uniqd_array zeros = new_shared(&other_user, BYTES).array;
    store_ones(&owner, "a", false, BYTES, BYTES);
    for (uniqd_place on = UNIQD_ON_GPU; on <= UNIQD_ON_CPU; on++) {
        /* An array, a staging buffer, a reply and a cached copy. */
        const uniqd_array array = new_resident(&owner, BYTES, on);
        EXPECT_OK(rpc_job(&owner, copy_job(secret.array, array), NO_PAYLOAD));
        EXPECT_OK(rpc_job(&owner, job_on(on, unique_job(array, secret.array)), NO_PAYLOAD));
        EXPECT_OK(rpc_job(&owner, copy_job(bytes_at(array.handle, 0, KIB), bytes_at(0, 0, KIB)),
                          NO_PAYLOAD));
        EXPECT_OK(rpc_release(&owner, array.handle));
        EXPECT_OK(rpc_job(&owner, job_on(on, count_job(named_array(&owner, "a"))), NO_PAYLOAD));

        const uniqd_array reused = new_resident(&other_user, BYTES + MIB, on);
        ck_assert_uint_eq(rpc_report(&other_user).memory_cached, 0);
        ck_assert_uint_eq(count_of(&other_user, reused), 0);
        EXPECT_OK(rpc_job(&other_user, job_on(on, unique_job(zeros, seen.array)), NO_PAYLOAD));
        ck_assert_uint_eq(count_of(&other_user, seen.array), 0);
        const uniqd_job reply = job_on(on, unique_job(zeros, bytes_at(0, 0, KIB)));
        ck_assert_uint_eq(EXPECT_OK(rpc_job(&other_user, reply, NO_PAYLOAD)).payload.iov_len, 1);
    }
    close_all();
}
END_TEST

START_TEST(a_user_who_takes_all_it_can_leaves_memory_for_others) {
    if (!is_root() || !OPEN_ON_GPU(&root, "0", "gpu_memory=100M")) return;
    connect_users();
    unsigned taken = 0;
    while (rpc_allocate(&other_user, MIB, UNIQD_ON_GPU).status == UNIQD_OK) taken++;
    ck_assert_uint_eq(taken, 85);
    ck_assert_uint_eq(count_of(&owner, new_resident(&owner, 15 * MIB, UNIQD_ON_GPU)), 0);
    close_all();
}
END_TEST

static const struct {
    const char *name, *slice;
    uint64_t slice_bytes;
    uniqd_place location;
} step_sizes[] = {{"small", "4096", 4096, UNIQD_ON_GPU},
                  {"bulk", "5242880", 5 * MIB, UNIQD_ON_GPU},
                  {"staged", "5242880", 5 * MIB, UNIQD_ON_CPU}};

/* Slices here all take as long, so equal time is about as many of them. Root sees both users' in
 * one list, so it does not matter how late the test looks. */
static double share_of_flood_to_one_job(int row) {
    enum { CONNECTIONS = 4, JOBS_EACH = 8, SLICES = 60 };
    ck_assert(open_simulated((struct test_daemon_options){
        .gpus = TEST_SIMULATED_GPUS,
        .arguments = {"--gpus", "0", "--slice-bytes", step_sizes[row].slice},
        .environment = {"UNIQD_SIMULATED_DELAY_US=10000"}}));
    const uint64_t slice_bytes = step_sizes[row].slice_bytes;
    const uniqd_array own = new_resident(&owner, GIB, UNIQD_ON_GPU);
    /* Searches, since counts of one array would share their slices. */
    uniqd_job flood = {.operation = UNIQD_OP_FIND,
                       .input = new_resident(&other_user, 2 * GIB, step_sizes[row].location),
                       .on = UNIQD_ON_GPU};
    flood.input.length /= 2;
    struct wire connections[CONNECTIONS];
    for (size_t i = 0; i < CONNECTIONS; i++) {
        connections[i] = open_as(OTHER_USER);
        for (int job = 0; job < JOBS_EACH; job++) {
            send_job(&connections[i], flood, NO_PAYLOAD);
            /* A first read of memory is the slower, so all slices must be first reads. */
            flood.input.offset += GIB / CONNECTIONS / JOBS_EACH;
        }
    }
    EVENTUALLY(rpc_list_jobs(&other_user).listed == CONNECTIONS * JOBS_EACH);
    send_job(&owner, job_on(UNIQD_ON_GPU, (uniqd_job){.operation = UNIQD_OP_FIND, own}),
             NO_PAYLOAD);
    struct reply before, after;
    EVENTUALLY((before = rpc_list_jobs(&root)).listed == CONNECTIONS * JOBS_EACH + 1 &&
               before.last_job_progress);
    EVENTUALLY((after = rpc_list_jobs(&root)).last_job_progress >=
               before.last_job_progress + SLICES * slice_bytes);
    const uint64_t alone = after.last_job_progress - before.last_job_progress;
    const uint64_t flooded = after.progress - before.progress - alone;
    for (size_t i = 0; i < CONNECTIONS; i++) wire_close(&connections[i]);
    close_all();
    return (double)flooded / (double)alone;
}

/* If the machine stalls, whoever has a slice in flight pays for it. A queue that is unfair is so
 * every time. */
START_TEST(a_flood_gets_no_larger_share_than_one_job) {
    if (!is_root()) return;
    for (int tries_left = 4;; tries_left--) {
        const double ratio = share_of_flood_to_one_job(_i);
        if (ratio > 0.5 && ratio < 2) return;
        ck_assert_msg(tries_left, "%s: the flood had %.2f times as much", step_sizes[_i].name,
                      ratio);
    }
}
END_TEST

void add_user_tests(Suite *suite, TCase *real) {
    TCase *tcase = test_case(suite, "users");
    add_for_both_gpus(tcase, real, a_private_array_does_not_exist_for_others);
    tcase_add_test(tcase, a_public_array_is_read_by_all_and_changed_by_its_owner);
    tcase_add_test(tcase, only_its_user_and_root_see_and_cancel_a_job);
    add_for_both_gpus(tcase, real, reused_memory_shows_nothing_of_its_last_user);
    add_for_both_gpus(tcase, real, a_user_who_takes_all_it_can_leaves_memory_for_others);
    test_add_rows(tcase, a_flood_gets_no_larger_share_than_one_job, step_sizes);
}
