/* BSD's red-black trees, whose nodes lie in the objects, so that inserting cannot fail. */
#pragma once

#include <bsd/sys/tree.h>

/* Defines the functions that the RB_ macros call. libbsd's RB_GENERATE_STATIC does not compile with
 * glibc. */
#define TREE_FUNCTIONS(name, type, field, compare)                                                 \
    RB_GENERATE_INTERNAL(name, type, field, compare, __attribute__((unused)) static)

#define COMPARE_NUMBERS(a, b) (((a) > (b)) - ((a) < (b)))
