/* Makes chosen allocations fail in a program that is linked with alloc_faults.c. Only those that
 * the project's own code asks for are counted, since libuv aborts when one of its own fails. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

struct alloc_faults {
    atomic_long countdown;     /* the allocation that takes it from 1 to 0 fails */
    atomic_bool is_persistent; /* and then so does every later one */
    atomic_bool has_failed;
};

/* A program whose environment has this shares its counters with the test, through that file. */
#define ALLOC_FAULTS_VARIABLE "UNIQD_TEST_FAMINE"

extern struct alloc_faults *own_alloc_faults;

/* Makes the file if need be. */
struct alloc_faults *alloc_faults_map(const char *path);
