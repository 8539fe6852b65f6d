/* The jobs that the coding plan has run. Each is a phase. */
#pragma once

#include "kernels/text/state.h"

/* Gives the columns of the first group, which is loaded, their codes. */
phase number_first_group;

/* Each is the plan's last: the job on the first group's texts, which are all that it has... */
phase run_on_texts;
/* ...or on key_columns, which have all its text, and to which this adds the numbers... */
phase run_on_columns;
/* ...or on the codes. */
phase run_on_codes;
