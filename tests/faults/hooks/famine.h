/* Makes chosen allocations fail in a program that is linked with famine.c. Only those that the
 * project's own code asks for are counted, since libuv aborts when one of its own fails. */
#pragma once

#include <stdatomic.h>
#include <stdbool.h>

struct famine {
    atomic_long countdown; /* the allocation that takes it from 1 to 0 fails */
    atomic_bool lasts;     /* and then so does every later one */
    atomic_bool has_struck;
};

/* A program whose environment has this shares its famine with the test, through that file. */
#define FAMINE_VARIABLE "UNIQD_TEST_FAMINE"

extern struct famine *own_famine;

/* Makes the file if need be. */
struct famine *famine_map(const char *path);
