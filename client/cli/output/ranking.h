/* The order of a table of members, and which of them a cut table keeps. */
#pragma once

#include "client/cli/output/answer.h"

/* Sorts by the property `key`, if given: names ascend, and of numbers the largest error comes
 * first. If that leaves open which `table->most` lines to keep, `change` decides, if given. */
void rank_members(struct parts *table, const char *key, const char *change);
