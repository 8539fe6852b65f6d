/* Semantic analysis: type-checks an expression against a job's elements, and emits its code. */
#pragma once

#include "kernels/expr/condition.h"
#include "kernels/expr/elements.h"

uniqd_status check_expression(struct code *code, const uniqd_predicate *predicate,
                              const struct expr_input inputs[2], struct condition *out,
                              uniqd_error *err);
