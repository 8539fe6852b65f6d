/* The main() of every test program that has none of its own. */
#include "tests/support/harness.h"

int main(void) { return test_main(test_suite); }
