/* The route that sorts a copy of every key, and the sort of a hash table's slots.
 *
 * Keys of several words take a stable sort for each, from the least significant up. A new value
 * then starts wherever any of the words changes. */
#pragma once

#include "kernels/distinct/state.h"

/* Each switches the plan to its phases. */
phase sort_elements, sort_slots;
