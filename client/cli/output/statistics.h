/* A diff's statistics as an answer's properties. */
#pragma once

#include "client/cli/output/answer.h"

/* Which errors mean something for a kind of element. Each has those of the one before. */
enum measures {
    MEASURES_NONE,      /* text */
    MEASURES_DATES,     /* absolute errors */
    MEASURES_DURATIONS, /* and relative ones */
    MEASURES_ALL,       /* and ULPs */
};

enum measures measures_of(const struct layout *layout);

/* mean_abs, rmse, rel_l2, cosine and max_ulps; null where they mean nothing. */
void add_statistics(struct properties *to, enum measures measures, const uniqd_result *result);
