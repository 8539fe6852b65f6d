/* Walking a large table on all cores. Scouts start further down, at what may be the start of a row.
 * Their work is kept if the walk arrives just there, and is done again by the walk if not. */
#pragma once

#include "client/cli/table/walk.h"

/* The same as walk_to() the end of the text. */
uniqd_status walk_with_scouts(struct walk *walk, uniqd_error *err);
