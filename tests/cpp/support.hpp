// The tests' C support, for C++.
#pragma once

#include <uniqd.hpp>

#include <check.h> // after C++'s headers, which its macro fail() would break

extern "C" {
#define _Noreturn // NOLINT(bugprone-reserved-identifier): C's keyword
#include "tests/support/daemon.h"
#include "tests/support/random.h"
#undef _Noreturn
}

void add_conversion_tests(Suite *suite);

// Before a test's first call. Each test is a process, and so has a client of its own.
inline void use_address(const char *address) {
    setenv("UNIQD_ADDRESS", address, 1);
    unsetenv("UNIQD_ON");
}

inline void use_no_daemon() { use_address("embedded"); }
