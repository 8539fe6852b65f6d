/* The daemon against its raw protocol: bad requests, bad peers, queues, and its own start and end.
 */
#include "tests/daemon/cases.h"
#include "tests/daemon/fixture.h"

Suite *test_suite(void) {
    Suite *suite = suite_create("daemon");
    add_frame_tests(suite);
    add_handle_tests(suite);
    add_import_tests(suite);
    add_mailbox_tests(suite);
    add_memory_tests(suite);
    add_queue_tests(suite);
    add_program_tests(suite);
    add_peer_tests(suite);
    add_lifetime_tests(suite);
    add_token_tests(suite);
    add_quota_tests(suite);
    add_named_tests(suite);
    add_named_cost_tests(suite);
    add_root_tests(suite);
    TCase *real = test_case(suite, "gpu");
    add_gpu_memory_tests(suite, real);
    add_children_tests(suite, real);
    add_named_set_tests(suite, real);
    add_batching_tests(suite, real);
    add_user_tests(suite, real);
    return suite;
}
