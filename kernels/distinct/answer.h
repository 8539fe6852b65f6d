/* The end of every route: from flagged items to the job's outputs. */
#pragma once

#include "kernels/distinct/state.h"

/* Flags the items whose bins are used, and goes on to the answer. */
phase flag_bins;
/* The same, for items that are flagged already. */
phase start_answer;
