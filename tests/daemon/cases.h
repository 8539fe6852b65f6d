/* The function with which each file of this program registers its tests. */
#pragma once

#include <check.h>

void add_frame_tests(Suite *suite);
void add_handle_tests(Suite *suite);
void add_import_tests(Suite *suite);
void add_mailbox_tests(Suite *suite);
void add_memory_tests(Suite *suite);
void add_queue_tests(Suite *suite);
void add_program_tests(Suite *suite);
void add_peer_tests(Suite *suite);
void add_lifetime_tests(Suite *suite);
void add_token_tests(Suite *suite);
void add_quota_tests(Suite *suite);
void add_named_tests(Suite *suite);
void add_named_cost_tests(Suite *suite);
void add_root_tests(Suite *suite);
/* These add to the case for a real GPU too. */
void add_gpu_memory_tests(Suite *suite, TCase *real);
void add_children_tests(Suite *suite, TCase *real);
void add_named_set_tests(Suite *suite, TCase *real);
void add_batching_tests(Suite *suite, TCase *real);
void add_user_tests(Suite *suite, TCase *real);
