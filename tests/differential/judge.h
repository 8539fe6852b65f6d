/* What a job's options make of whole elements: which pass, which are the same, and their order. */
#pragma once

#include "tests/differential/reference.h"
#include "tests/differential/twins.h"

struct judge {
    struct anatomy a, b; /* b is other's, or else input's again */
    uniqd_equality equality;
    double rtol, atol;
    struct condition condition;
    const struct twin *twin;
    int64_t parameter;
};

void judge_init(struct judge *judge, const uniqd_job *job);

bool judge_passes(const struct judge *judge, const void *x);
bool judge_same(const struct judge *judge, const void *a, const void *b);

/* distinct's order, as strcmp() gives it. Elements that tie need not be the same. */
int judge_order(const struct judge *judge, const void *a, const void *b);

/* The largest over the members that have no NaN, or -1 with none. */
struct distance {
    double absolute, relative;
    bool has_nan;
};
struct distance judge_distance(const struct judge *judge, const void *a, const void *b);
