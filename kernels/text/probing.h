/* Codes that need no table of a column's own texts. Each is a phase, for groups that are loaded. */
#pragma once

#include "kernels/text/state.h"

/* Makes a table of the first group. A text's code is then the index there of the first that is
 * equal to it or, with none, their count. */
phase insert_first_group;
/* These write the codes of the first group's column, if it has any, and of the second's. */
phase code_first_group, code_second_group;

/* The second group's codes are 1 where it differs from the first, and else 0. */
phase compare_groups;
