/* Whatever goes wrong around the daemon, there is no wrong answer, lost named array, hang or leak.
 * These forms are short; soak.sh runs the long ones. */
#include "tests/faults/faults.h"

#ifdef __SANITIZE_THREAD__
/* After a failed dial, nng's reaper may destroy the dialer's mutex. Only a reference count inside
 * nng, which TSan cannot see, orders that after its last use. */
__attribute__((visibility("default"))) const char *
suppressions(void) __asm__("__tsan_default_suppressions");
const char *suppressions(void) { return "race:pthread_mutex_destroy"; }
#endif

Suite *test_suite(void) {
    Suite *suite = suite_create("faults");
    TCase *real = test_case(suite, "gpu");
    add_sticky_tests(suite, real);
    add_hog_tests(suite, real);
    add_scribble_tests(suite, real);
    add_kill_tests(suite);
    add_disk_tests(suite);
    add_descriptor_tests(suite);
    add_allocation_tests(suite);
    add_endurance_tests(suite);
    add_limit_tests(suite);
    return suite;
}
