/* The function with which each file of this program registers its tests. */
#pragma once

#include <check.h>

void add_abi_tests(TCase *tcase);
void add_address_tests(TCase *tcase);
void add_array_tests(TCase *tcase);
void add_call_tests(TCase *tcase);
void add_children_tests(TCase *tcase);
void add_column_tests(TCase *tcase, TCase *real);
void add_format_tests(TCase *tcase);
void add_staging_tests(TCase *tcase);
void add_fallback_tests(TCase *tcase);
void add_fork_tests(TCase *tcase);
void add_hangup_tests(TCase *tcase);
void add_hashing_tests(TCase *tcase);
void add_lock_tests(TCase *tcase);
void add_daemon_loss_tests(TCase *tcase);
void add_mailbox_tests(TCase *tcase, TCase *real);
void add_algorithm_tests(TCase *tcase);
void add_placement_tests(TCase *tcase);
void add_named_tests(TCase *tcase);
void add_named_fault_tests(TCase *tcase);
void add_admin_tests(TCase *tcase);
void add_process_tests(TCase *tcase);
void add_record_tests(TCase *tcase);
void add_route_tests(TCase *tcase);
void add_set_tests(TCase *tcase, TCase *real);
void add_discovery_tests(TCase *tcase);
void add_stopping_tests(TCase *tcase);
void add_submit_tests(TCase *tcase);
void add_thread_tests(TCase *tcase);
