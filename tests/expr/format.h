/* Writes an expression tree as text. */
#pragma once

#include "tests/expr/expr_case.h"
#include "tests/support/random.h"

/* Writes the tree as the case's text, with no more brackets than it needs. */
void expr_case_format(struct expr_case *expr, const struct node *root, struct rng *rng);
