/* All scenarios, in the order in which they run. */
#pragma once

#include "tests/bench/scenario.h"

enum { MAX_SCENARIO_ROWS = 256 };

/* Fills rows, whose capacity is MAX_SCENARIO_ROWS, and returns how many there are. */
size_t scenarios_list(struct scenario_row *rows);
