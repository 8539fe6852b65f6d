/* The time that is left until a deadline. */
#include "proto/util/base.h"
#include "tests/support/harness.h"

START_TEST(it_never_wraps_as_the_deadline_passes) {
    uint64_t most = 0;
    for (int i = 0; i < 100000; i++) {
        const uint64_t left = us_until(now_us() + (unsigned)i % 2);
        most = MAX(most, left);
    }
    ck_assert_uint_le(most, 1);
    ck_assert_uint_gt(us_until(deadline_after(UINT32_MAX)), 0);
}
END_TEST

Suite *test_suite(void) {
    Suite *suite = suite_create("clock");
    TCase *tcase = test_case(suite, "clock");
    tcase_add_test(tcase, it_never_wraps_as_the_deadline_passes);
    return suite;
}
