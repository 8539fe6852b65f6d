/* The disk side of named arrays, with no daemon around it. */
#include "tests/store/cases.h"
#include "tests/store/fixture.h"

Suite *test_suite(void) {
    Suite *suite = suite_create("store");
    add_writing_tests(test_case(suite, "writing"));
    add_column_tests(test_case(suite, "columns"));
    add_reading_tests(test_case(suite, "reading"));
    add_damage_tests(test_case(suite, "damage"));
    add_fault_tests(test_case(suite, "faults"));
    return suite;
}
