/* The function with which each file of this program registers its tests. */
#pragma once

#include <check.h>

void add_damage_tests(TCase *tcase);
void add_fault_tests(TCase *tcase);
void add_column_tests(TCase *tcase);
void add_reading_tests(TCase *tcase);
void add_writing_tests(TCase *tcase);
