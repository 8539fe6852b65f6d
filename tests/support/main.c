/* The main() of every test program that has none of its own. */
#include "tests/support/harness.h"

#ifdef __SANITIZE_THREAD__
/* After a failed dial, nng's reaper may destroy the dialer's mutex. Only a reference count inside
 * nng, which TSan cannot see, orders that after its last use. */
__attribute__((visibility("default"))) const char *
suppressions(void) __asm__("__tsan_default_suppressions");
const char *suppressions(void) { return "race:pthread_mutex_destroy"; }
#endif

int main(void) { return test_main(test_suite); }
