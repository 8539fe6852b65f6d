/* Orders keys whose prefixes tie, most significant word first.
 *
 * Each group of keys that agree so far takes their next words in place of their prefixes, and is
 * sorted by those. All threads share a long group, and a short one is one thread's. */
#pragma once

#include "kernels/backend/hash_pass.h"
#include "kernels/backend/key_pass.h"
#include "kernels/cpu/partition.h"

/* For a list that the sort has put in order of prefixes. Keys in columns have none, and may come in
 * any order. Keys that look alike keep theirs. It needs no memory but the sort's. */
void parallel_settle_ties(const struct engine *engine, const struct hash_pass *pass,
                          const struct sort *sort);
