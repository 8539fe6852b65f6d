/* Whose a handle is, how long it lives, and where its array is. */
#include <sys/stat.h>

#include "tests/daemon/cases.h"
#include "tests/daemon/fixture.h"

static const uint8_t ones[] = {1, 1, 1, 1};

static uniqd_array new_ones(struct wire *wire, uniqd_place on) {
    const uniqd_array array = new_resident(wire, sizeof ones, on);
    EXPECT_OK(rpc_job(wire, copy_job(bytes_at(0, 0, sizeof ones), array), PAYLOAD(ones)));
    return array;
}

static void expect_unknown(struct wire *wire, uint64_t handle) {
    const uniqd_array array = bytes_at(handle, 0, 1);
    const uniqd_array payload = bytes_at(0, 0, 1);
    const uint8_t zero[] = {0};
    /* The range is not checked first, which would tell another user the array's size. */
    const uniqd_job jobs[] = {count_job(array),
                              count_job(bytes_at(handle, GIB, GIB)),
                              copy_job(payload, array),
                              {.operation = UNIQD_OP_EQUAL, payload, array}};
    for (size_t i = 0; i < COUNT_OF(jobs); i++)
        EXPECT(rpc_job(wire, jobs[i], PAYLOAD(zero)), UNIQD_E_HANDLE, "unknown handle");
    EXPECT(rpc_release(wire, handle), UNIQD_E_HANDLE, "unknown handle");
}

START_TEST(a_handle_never_issued_or_released_is_unknown) {
    struct wire wire = wire_open(fixture, _i);
    const uniqd_array array = new_ones(&wire, UNIQD_ON_AUTO);
    expect_unknown(&wire, 1);
    expect_unknown(&wire, array.handle + 1);
    EXPECT(rpc_release(&wire, 0), UNIQD_E_HANDLE, "unknown handle");
    EXPECT_OK(rpc_release(&wire, array.handle));
    ck_assert_uint_ne(new_ones(&wire, UNIQD_ON_AUTO).handle, array.handle);
    expect_unknown(&wire, array.handle);
    wire_close(&wire);
}
END_TEST

START_TEST(a_handle_serves_its_user_until_its_connection_ends) {
    struct wire maker = wire_open(fixture, _i);
    const uniqd_array array = new_ones(&maker, UNIQD_ON_GPU);
    for (enum test_transport transport = 0; transport < TEST_TRANSPORTS; transport++) {
        struct wire wire = wire_open(fixture, transport);
        ck_assert_uint_eq(count_of(&wire, array), sizeof ones);
        wire_close(&wire);
    }
    ck_assert_uint_eq(count_of(&maker, array), sizeof ones);
    wire_close(&maker);
    struct wire wire = wire_open(fixture, TEST_UNIX);
    EVENTUALLY(rpc_report(&wire).arrays == 0);
    expect_unknown(&wire, array.handle);
    wire_close(&wire);
}
END_TEST

/* On tcp the token says who it is; elsewhere, the effective uid at the time of connecting. */
static bool open_as_other_user(enum test_transport transport, struct wire *out) {
    if (transport == TEST_TCP) {
        *out = wire_open(fixture, transport);
        out->token = TEST_OTHER_TOKEN;
        return true;
    }
    ck_assert_int_eq(chmod(fixture->runtime_dir.text, 0755), 0);
    if (getuid() != 0 || seteuid(TEST_OTHER_UID) != 0) {
        test_skip("only root can connect as a second user");
        return false;
    }
    *out = wire_open(fixture, transport);
    ck_assert_int_eq(seteuid(0), 0);
    return true;
}

START_TEST(another_users_handle_is_unknown) {
    struct wire other_user;
    if (!open_as_other_user(_i, &other_user)) return;
    struct wire owner = wire_open(fixture, TEST_UNIX);
    const uniqd_array array = new_ones(&owner, UNIQD_ON_GPU);
    expect_unknown(&other_user, array.handle);
    expect_unknown(&other_user, new_shared(&owner, 1).array.handle);
    expect_unknown(&owner, new_ones(&other_user, UNIQD_ON_CPU).handle);
    /* A token does not change who a local peer is. */
    if (_i != TEST_TCP) other_user.token = TEST_TOKEN;
    expect_unknown(&other_user, array.handle);
    ck_assert_uint_eq(count_of(&owner, array), sizeof ones);
    wire_close(&other_user);
    wire_close(&owner);
}
END_TEST

START_TEST(allocations_are_zeroed_and_limited) {
    static const uint64_t too_large[] = {UINT64_C(1) << 47, UINT64_MAX - 4095, UINT64_MAX};
    struct wire wire = wire_open(fixture, TEST_UNIX);
    for (uniqd_place on = UNIQD_ON_AUTO; on <= UNIQD_ON_CPU; on++) {
        EXPECT_OK(rpc_release(&wire, new_ones(&wire, on).handle));
        ck_assert_uint_eq(count_of(&wire, new_resident(&wire, sizeof ones, on)), 0);
        ck_assert_uint_eq(count_of(&wire, new_resident(&wire, 0, on)), 0);
        for (size_t i = 0; i < COUNT_OF(too_large); i++)
            EXPECT(rpc_allocate(&wire, too_large[i], on), UNIQD_E_LIMIT, "memory");
    }
    wire_close(&wire);
}
END_TEST

static uniqd_result result_of(struct wire *wire, uniqd_job job) {
    return EXPECT_OK(rpc_job(wire, job, PAYLOAD(ones))).result;
}

START_TEST(a_job_runs_where_its_input_lives) {
    struct wire wire = wire_open(fixture, TEST_UNIX);
    const uniqd_array first = new_ones(&wire, UNIQD_ON_AUTO);
    const uniqd_array second = new_ones(&wire, UNIQD_ON_GPU);
    const uniqd_result on_first = result_of(&wire, count_job(first));
    const uniqd_result on_second = result_of(&wire, count_job(second));
    ck_assert(on_first.ran_on == UNIQD_ON_GPU && on_second.ran_on == UNIQD_ON_GPU);
    ck_assert_uint_ne(on_first.gpu, on_second.gpu);

    const uniqd_result across =
        result_of(&wire, (uniqd_job){.operation = UNIQD_OP_EQUAL, second, first});
    ck_assert(across.equal && across.gpu == on_second.gpu);
    ck_assert_int_eq(result_of(&wire, count_job(bytes_at(0, 0, 4))).ran_on, UNIQD_ON_CPU);
    ck_assert_int_eq(result_of(&wire, count_job(new_ones(&wire, UNIQD_ON_CPU))).ran_on,
                     UNIQD_ON_CPU);
    wire_close(&wire);
}
END_TEST

void add_handle_tests(Suite *suite) {
    TCase *tcase = fixture_case(suite, "handles", fixture_open);
    add_for_each_transport(tcase, a_handle_never_issued_or_released_is_unknown);
    add_for_each_transport(tcase, a_handle_serves_its_user_until_its_connection_ends);
    add_for_each_transport(tcase, another_users_handle_is_unknown);
    tcase_add_test(tcase, allocations_are_zeroed_and_limited);
    tcase_add_test(tcase, a_job_runs_where_its_input_lives);
}
