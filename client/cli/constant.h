/* A number as a user typed it, compared with elements without any loss on the way. */
#pragma once

#include <uniqd/types.h>

/* `x comparison constant` */
struct condition {
    uniqd_comparison comparison;
    const char *constant; /* the number starts here, and other text may follow it */
};

/* The end of the number, nan, inf, true or false that text starts with; NULL if there is none. */
const char *constant_end(const char *text);
bool constant_is_nan(const char *text);

/* The predicate that holds for just those elements of the type for which the condition does. */
uniqd_predicate condition_predicate(struct condition condition, uniqd_type type);
