/* Reference functions: expressions, each with an equivalent C function. */
#pragma once

#include "tests/differential/dtypes.h"

/* An expression may use $0, a signed integer. In one about x, the function ignores b. */
struct reference_function {
    const char *text;
    bool (*holds)(const void *a, const void *b, int64_t parameter);
    struct test_dtype a, b; /* b has no type in an expression about x */
    /* Instead, for x of any type: it holds if this does for the number, or for either part. */
    bool (*holds_for_a_part)(long double value);
};

extern const struct reference_function not_finite_function;

extern const struct reference_function reference_functions[];
extern const size_t reference_function_count;

const struct reference_function *reference_function_for(const char *text);
