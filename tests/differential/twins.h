/* Expressions, each with a C function that means the same. */
#pragma once

#include "tests/differential/kinds.h"

/* An expression may use $0, a signed integer. In one about x, the function ignores b. */
struct twin {
    const char *text;
    bool (*holds)(const void *a, const void *b, int64_t parameter);
    struct kind a, b; /* b has no type in an expression about x */
};

extern const struct twin all_twins[];
extern const size_t twin_count;

const struct twin *twin_of(const char *text);
