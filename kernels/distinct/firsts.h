/* The route for keys of any width: a hash table finds the first element of each value.
 *
 * Those are in order of first appearance already, and only they are sorted if the job asks. */
#pragma once

#include "kernels/distinct/state.h"

/* Whether one launch would end the job sooner than a look at its keys would choose a route. */
bool suits_firsts_at_once(const struct step_context *ctx);
/* For a task that is not placed yet: whether that is sure, on a GPU that has all its arrays. */
bool firsts_take_one_launch(const struct task *task);
/* For keys of one word: whether it is the better route than a sort, or the only one. */
bool suits_firsts(const struct step_context *ctx);

/* Switches the plan to its phases. For whole rows, those check the offsets too. */
phase find_firsts;
