/* Generates random expressions with their elements, and checks a result against the reference. */
#pragma once

#include "tests/expr/expr_case.h"
#include "tests/support/random.h"

void expr_case_generate(struct expr_case *expr, struct rng *rng);

/* Fails the test, and says all there is to know, unless the mask has the right bits. */
void expr_case_check(const struct expr_case *expr, const uint64_t *mask, const char *who);
