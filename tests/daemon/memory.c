/* What may be shared, and that no job reaches outside the memory it names. */
#include <fcntl.h>
#include <stdio.h>
#include <sys/mman.h>
#include <sys/stat.h>

#include "tests/daemon/cases.h"
#include "tests/daemon/fixture.h"
#include "tests/daemon/rpc_named.h"
#include "tests/support/random.h"

enum { SIZE = 64, PUNCH = FALLOC_FL_PUNCH_HOLE | FALLOC_FL_KEEP_SIZE };

static int reopened(int descriptor, int access) {
    char path[32];
    snprintf(path, sizeof path, "/proc/self/fd/%d", descriptor);
    return open(path, access | O_CLOEXEC);
}

START_TEST(only_a_sealed_memfd_can_be_shared) {
    struct wire wire = wire_open(fixture, TEST_UNIX);
    int pipe_ends[2];
    ck_assert_int_eq(pipe(pipe_ends), 0);
    const struct path folder = test_folder();
    const struct {
        const char *name;
        int descriptor;
        const char *words;
    } rows[] = {
        {"an unsealed memfd", new_memfd(SIZE, 0), "F_SEAL_SHRINK"},
        {"the wrong seals", new_memfd(SIZE, F_SEAL_GROW | F_SEAL_SEAL), "F_SEAL_SHRINK"},
        {"an unsealable memfd", memfd_create("test", 0), "F_SEAL_SHRINK"},
        {"a write-only memfd", reopened(new_memfd(SIZE, F_SEAL_SHRINK), O_WRONLY), "reading"},
        {"a file", open(path_join(folder.text, "file").text, O_RDWR | O_CREAT, 0600), "memfd"},
        {"a folder", open(folder.text, O_RDONLY), "memfd"},
        {"a pipe", pipe_ends[0], "memfd"},
        {"the connection itself", wire.socket, "memfd"},
    };
    for (size_t i = 0; i < COUNT_OF(rows); i++) {
        ck_assert_msg(rows[i].descriptor >= 0, "cannot make %s", rows[i].name);
        EXPECT_ROW(rows[i].name, rpc_share(&wire, rows[i].descriptor), UNIQD_E_INVALID,
                   rows[i].words);
    }
    EXPECT(rpc_share(&wire, -1), UNIQD_E_INVALID, "no descriptor");
    EXPECT(rpc_share(&wire, new_memfd(UINT64_C(1) << 46, F_SEAL_SHRINK)), UNIQD_E_LIMIT, "memory");
    const uint64_t empty = EXPECT_OK(rpc_share(&wire, new_memfd(0, F_SEAL_SHRINK))).handle;
    ck_assert_uint_eq(count_of(&wire, bytes_at(empty, 0, 0)), 0);
    /* One that nobody asked for must be closed too. */
    EXPECT_OK(reply_to(&wire,
                       send_request(&wire, request_of(UNIQD__REQUEST__KIND_REPORT), pipe_ends[1])));
    wire_close(&wire);
}
END_TEST

START_TEST(shared_memory_works_over_ipc_but_not_tcp) {
    struct wire local = wire_open(fixture, TEST_UNIX);
    struct wire wire = wire_open(fixture, _i);
    const struct shared shared = new_shared(&local, SIZE);
    shared.bytes[SIZE - 1] = 1;
    EXPECT(rpc_share(&wire, -1), UNIQD_E_INVALID, "unix://");
    if (_i == TEST_IPC) ck_assert_uint_eq(count_of(&wire, shared.array), 1);
    else EXPECT(rpc_job(&wire, count_job(shared.array), NO_PAYLOAD), UNIQD_E_HANDLE, "tcp");
    wire_close(&wire);
    wire_close(&local);
}
END_TEST

START_TEST(read_only_memory_is_read_and_never_written) {
    struct wire wire = wire_open(fixture, TEST_UNIX);
    const int writable = new_memfd(SIZE, F_SEAL_SHRINK);
    const int memfds[] = {new_memfd(SIZE, F_SEAL_SHRINK | F_SEAL_WRITE),
                          reopened(writable, O_RDONLY)};
    fill_holes(memfds[0], SIZE);
    fill_holes(writable, SIZE);
    for (size_t i = 0; i < COUNT_OF(memfds); i++) {
        const uniqd_array array = bytes_at(EXPECT_OK(rpc_share(&wire, memfds[i])).handle, 0, SIZE);
        ck_assert_uint_eq(count_of(&wire, array), 0);
        EXPECT(rpc_job(&wire, unique_job(array, array), NO_PAYLOAD), UNIQD_E_INVALID, "read-only");
    }
    wire_close(&wire);
}
END_TEST

/* Of u32, in memory of SIZE bytes. */
static const struct {
    const char *name;
    uint64_t offset, length;
    uniqd_status status;
} ranges[] = {
    {"all of it", 0, SIZE / 4, UNIQD_OK},
    {"nothing, at the end", SIZE, 0, UNIQD_OK},
    {"one element too many", 0, SIZE / 4 + 1, UNIQD_E_INVALID},
    {"one element too late", 4, SIZE / 4, UNIQD_E_INVALID},
    {"nothing, past the end", SIZE + 4, 0, UNIQD_E_INVALID},
    {"an offset that wraps at 32 bits", UINT64_C(1) << 32, 1, UNIQD_E_INVALID},
    {"a size that wraps at 32 bits", 0, UINT64_C(1) << 30, UNIQD_E_INVALID},
    {"an end that wraps at 64 bits", UINT64_MAX - 3, 2, UNIQD_E_INVALID},
    {"a size that wraps at 64 bits", 0, (UINT64_C(1) << 62) + 1, UNIQD_E_LIMIT},
};

START_TEST(an_array_must_lie_inside_its_memory) {
    struct wire local = wire_open(fixture, TEST_UNIX);
    struct wire wire = wire_open(fixture, _i);
    const uint8_t payload[SIZE] = {0};
    const uint64_t handles[] = {0, new_resident(&wire, SIZE, UNIQD_ON_GPU).handle,
                                _i == TEST_TCP ? 0 : new_shared(&local, SIZE).array.handle};
    const uniqd_array none = {.type = UNIQD_U32};
    for (size_t row = 0; row < COUNT_OF(ranges); row++) {
        for (size_t i = 0; i < COUNT_OF(handles); i++) {
            const uniqd_array array = {UNIQD_U32, ranges[row].length, .handle = handles[i],
                                       .offset = ranges[row].offset};
            const uniqd_job jobs[] = {count_job(array),
                                      {.operation = UNIQD_OP_MISMATCH, none, array},
                                      unique_job(none, array)};
            /* An output in the reply has no memory to lie inside. */
            for (size_t job = 0; job < COUNT_OF(jobs) - !handles[i]; job++)
                EXPECT_ROW(ranges[row].name, rpc_job(&wire, jobs[job], PAYLOAD(payload)),
                           ranges[row].status, "");
        }
    }
    wire_close(&wire);
    wire_close(&local);
}
END_TEST

START_TEST(a_payload_need_not_be_aligned) {
    struct wire wire = wire_open(fixture, _i);
    const uint8_t payload[SIZE] = {[20] = 1};
    for (uint64_t offset = 0; offset < 8; offset++) {
        const uniqd_array input = {UNIQD_U64, 6, .offset = offset};
        for (uniqd_place on = UNIQD_ON_GPU; on <= UNIQD_ON_CPU; on++) {
            const uniqd_job job = job_on(on, unique_job(input, input));
            ck_assert_uint_eq(EXPECT_OK(rpc_job(&wire, job, PAYLOAD(payload))).result.count, 3);
        }
    }
    wire_close(&wire);
}
END_TEST

START_TEST(two_handles_do_not_hide_an_overlap) {
    struct wire wire = wire_open(fixture, TEST_UNIX);
    const struct shared shared = new_shared(&wire, SIZE);
    const uint64_t alias = EXPECT_OK(rpc_share(&wire, reopened(shared.memfd, O_RDWR))).handle;
    fill_with_pairs(&shared);
    const uniqd_job refused[] = {unique_job(shared.array, bytes_at(alias, 1, SIZE - 1)),
                                 unique_job(shared.array, bytes_at(alias, 0, SIZE - 1)),
                                 copy_job(shared.array, bytes_at(alias, 0, SIZE))};
    for (size_t i = 0; i < COUNT_OF(refused); i++)
        EXPECT(rpc_job(&wire, refused[i], NO_PAYLOAD), UNIQD_E_INVALID, "overlaps");
    /* Which also shows that the refused jobs changed nothing. */
    const uniqd_job in_place = unique_job(shared.array, bytes_at(alias, 0, SIZE));
    expect_pairs_merged(&shared, rpc_job(&wire, in_place, NO_PAYLOAD));
    wire_close(&wire);
}
END_TEST

START_TEST(memory_that_changes_mid_job_keeps_writes_in_bounds) {
    enum { INPUT = 2 * MIB, CAPACITY = INPUT / 2, GUARD = 4 * KIB, JOBS = 16 };
    struct wire wire = wire_open(fixture, TEST_UNIX);
    const struct shared input = new_shared(&wire, INPUT);
    const struct shared output = new_shared(&wire, CAPACITY + GUARD);
    const uniqd_job job = unique_job(input.array, bytes_at(output.array.handle, 0, CAPACITY));
    struct rng rng = rng_for(0);
    for (int i = 0; i < JOBS; i++) {
        const uint64_t id =
            send_job(&wire, job_on(i % 2 ? UNIQD_ON_GPU : UNIQD_ON_CPU, job), NO_PAYLOAD);
        if (i % 4 < 2) ck_assert_int_eq(fallocate(input.memfd, PUNCH, 0, INPUT), 0);
        rng_fill(&rng, input.bytes, INPUT);
        const struct reply reply = reply_to(&wire, id);
        if (status_has_result(reply.status)) ck_assert_uint_le(reply.result.count, INPUT);
        else EXPECT(reply, UNIQD_E_INVALID, "holes");
    }
    ck_assert_uint_eq(count_of(&wire, bytes_at(output.array.handle, CAPACITY, GUARD)), 0);
    wire_close(&wire);
}
END_TEST

START_TEST(the_daemon_fills_no_hole) {
    struct wire wire = wire_open(fixture, TEST_UNIX);
    const int memfd = new_memfd(GIB, F_SEAL_SHRINK);
    const uniqd_array sparse = bytes_at(EXPECT_OK(rpc_share(&wire, memfd)).handle, 0, GIB);
    const uniqd_array solid = new_shared(&wire, SIZE).array;
    for (uniqd_place on = UNIQD_ON_GPU; on <= UNIQD_ON_CPU; on++) {
        EXPECT(rpc_job(&wire, job_on(on, count_job(sparse)), NO_PAYLOAD), UNIQD_E_INVALID, "holes");
        EXPECT(rpc_job(&wire, job_on(on, unique_job(solid, sparse)), NO_PAYLOAD), UNIQD_E_INVALID,
               "holes");
    }
    ck_assert_uint_eq(bytes_with_pages(memfd), 0);
    wire_close(&wire);
}
END_TEST

/* As many pages past the end make the count come out right. */
START_TEST(the_daemon_fills_no_hidden_hole) {
    enum { BYTES = 8 * MIB, READ = 0, WRITTEN, READ_ONLY, STORED };
    if (test_daemon_logged(fixture, "no userfaultfd")) {
        test_skip("this kernel or sandbox has no userfaultfd");
        return;
    }
    struct wire wire = wire_open(fixture, TEST_UNIX);
    const int memfd = new_memfd(BYTES, F_SEAL_SHRINK);
    ck_assert_int_eq(fallocate(memfd, FALLOC_FL_KEEP_SIZE, BYTES, BYTES), 0);
    const int sent = _i == READ_ONLY ? reopened(memfd, O_RDONLY) : memfd;
    const uniqd_array holes = bytes_at(EXPECT_OK(rpc_share(&wire, sent)).handle, 0, BYTES);
    const uniqd_array solid = new_shared(&wire, BYTES).array;
    if (_i == STORED) {
        const uint64_t put = EXPECT_OK(rpc_put(&wire, "a", false, BYTES)).put;
        EXPECT_OK(rpc_first_append(&wire, put, BYTES, NO_PAYLOAD));
        EXPECT(rpc_append_handle(&wire, put, holes), UNIQD_E_INVALID, "holes");
    } else {
        const uniqd_job job = _i == WRITTEN ? copy_job(solid, holes) : count_job(holes);
        EXPECT(rpc_job(&wire, job, NO_PAYLOAD), UNIQD_E_INVALID, "holes");
    }
    ck_assert_uint_eq(bytes_with_pages(memfd), BYTES);

    fill_holes(memfd, BYTES);
    EXPECT(rpc_job(&wire, count_job(holes), NO_PAYLOAD), UNIQD_E_INVALID, "share it again");
    EXPECT_OK(rpc_release(&wire, holes.handle));
    const uniqd_array mended = bytes_at(EXPECT_OK(rpc_share(&wire, sent)).handle, 0, BYTES);
    for (uint64_t ones = 0; ones < 2; ones++) {
        ck_assert_uint_eq(count_of(&wire, mended), ones);
        ck_assert_int_eq(pwrite(memfd, "\1", 1, BYTES / 2), 1);
    }
    wire_close(&wire);
}
END_TEST

START_TEST(a_hole_punched_mid_job_ends_the_job) {
    enum { BYTES = 64 * MIB };
    struct wire wire = wire_open(fixture, TEST_UNIX);
    const struct shared shared = new_shared(&wire, BYTES);
    const uint64_t id = send_job(&wire, job_on(UNIQD_ON_GPU, count_job(shared.array)), NO_PAYLOAD);
    EXPECT_OK(rpc_hello(&wire));
    ck_assert_int_eq(fallocate(shared.memfd, PUNCH, BYTES / 2, BYTES / 2), 0);
    EXPECT(reply_to(&wire, id), UNIQD_E_INVALID, "holes");
    ck_assert_uint_eq(bytes_with_pages(shared.memfd), BYTES / 2);
    wire_close(&wire);
}
END_TEST

void add_memory_tests(Suite *suite) {
    TCase *tcase = fixture_case(suite, "memory", fixture_open);
    tcase_add_test(tcase, only_a_sealed_memfd_can_be_shared);
    add_for_nng(tcase, shared_memory_works_over_ipc_but_not_tcp);
    tcase_add_test(tcase, read_only_memory_is_read_and_never_written);
    add_for_each_transport(tcase, an_array_must_lie_inside_its_memory);
    add_for_each_transport(tcase, a_payload_need_not_be_aligned);
    tcase_add_test(tcase, two_handles_do_not_hide_an_overlap);
    tcase_add_test(tcase, memory_that_changes_mid_job_keeps_writes_in_bounds);
    tcase_add_test(tcase, the_daemon_fills_no_hole);
    tcase_add_loop_test(tcase, the_daemon_fills_no_hidden_hole, 0, 4);
    tcase_add_test(fixture_case(suite, "holes", fixture_open_slow),
                   a_hole_punched_mid_job_ends_the_job);
}
