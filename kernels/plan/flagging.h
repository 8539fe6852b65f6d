/* The plan for any predicate with any outputs: flag the elements, take a prefix sum of the flags
 * (their ranks), and scatter. */
#pragma once

#include "kernels/plan/plan.h"

struct plan *flagging_plan(const struct task *task);
