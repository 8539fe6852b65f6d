/* libuniqd as a program sees it, through its public header alone. */
#include "tests/client/cases.h"
#include "tests/client/fixture.h"

Suite *test_suite(void) {
    Suite *suite = suite_create("client");
    TCase *real = test_case(suite, "gpu");
    add_call_tests(test_case(suite, "calls"));
    add_abi_tests(test_case(suite, "abi"));
    add_array_tests(test_case(suite, "arrays"));
    add_algorithm_tests(test_case(suite, "algorithms"));
    add_hashing_tests(test_case(suite, "hashing"));
    add_record_tests(test_case(suite, "records"));
    add_children_tests(test_case(suite, "children"));
    add_column_tests(test_case(suite, "columns"), real);
    add_set_tests(test_case(suite, "sets"), real);
    add_route_tests(test_case(suite, "routes"));
    add_address_tests(test_case(suite, "addresses"));
    add_discovery_tests(test_case(suite, "discovery"));
    add_submit_tests(test_case(suite, "submit"));
    add_stopping_tests(test_case(suite, "stopping"));
    add_thread_tests(test_case(suite, "threads"));
    add_staging_tests(test_case(suite, "staging"));
    add_fork_tests(test_case(suite, "fork"));
    add_placement_tests(test_case(suite, "placement"));
    add_fallback_tests(test_case(suite, "fallback"));
    add_lock_tests(test_case(suite, "locks"));
    add_process_tests(test_case(suite, "process"));
    add_daemon_loss_tests(test_case(suite, "daemon-loss"));
    add_mailbox_tests(test_case(suite, "mailbox"), real);
    add_hangup_tests(test_case(suite, "hangups"));
    add_named_tests(test_case(suite, "named"));
    add_named_fault_tests(test_case(suite, "named-faults"));
    add_format_tests(test_case(suite, "formats"));
    add_admin_tests(test_case(suite, "admin"));
    return suite;
}
