/* The subjects of test-device. Each adds its tests to a case on a GPU, or on the fake driver. */
#pragma once

#include "tests/support/harness.h"

void add_ipc_tests(TCase *tcase, bool is_on_gpu);
void add_placement_tests(TCase *tcase, bool is_on_gpu);
void add_enqueue_tests(TCase *tcase, bool is_on_gpu);
void add_ordering_tests(TCase *tcase, bool is_on_gpu);
void add_children_tests(TCase *tcase, bool is_on_gpu);
void add_text_tests(TCase *tcase, bool is_on_gpu);
void add_graph_tests(TCase *tcase, bool is_on_gpu);
void add_process_tests(TCase *tcase, bool is_on_gpu);
void add_slice_tests(TCase *tcase, bool is_on_gpu);
void add_growth_tests(TCase *tcase, bool is_on_gpu);
