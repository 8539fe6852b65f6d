/* The function with which each file of this program registers its tests. */
#pragma once

#include <check.h>

void add_cgroup_tests(TCase *tcase);
void add_configuration_tests(TCase *tcase);
void add_group_tests(TCase *tcase);
void add_hangup_tests(TCase *tcase);
void add_logging_tests(TCase *tcase);
void add_reloading_tests(TCase *tcase);
void add_scrape_tests(TCase *tcase);
void add_supervised_tests(TCase *tcase);
void add_confined_tests(TCase *simulated, TCase *real);
void add_gpu_change_tests(TCase *simulated, TCase *real);
void add_idle_gpu_tests(TCase *simulated, TCase *real);
void add_shared_gpu_tests(TCase *simulated, TCase *real);
