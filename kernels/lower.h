/* Turns comparisons of typed values into tests on bits, the same for every back end. */
#pragma once

#include <uniqd/types.h>

#include "kernels/slice.h"

struct test lower_predicate(uniqd_type type, uniqd_predicate predicate, uniqd_equality equality);

/* source is SOURCE_PAIR or SOURCE_NEIGHBOURS. */
struct test lower_difference(enum source source, uniqd_type type, uniqd_equality equality);
