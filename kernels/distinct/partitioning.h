/* For the route of firsts.h on the CPU: linking plain numbers a partition at a time, since one
 * table of them all would miss every cache. */
#pragma once

#include "kernels/distinct/state.h"

/* For keys that are described. */
bool suits_partitions(const struct step_context *ctx);
/* Takes their arrays from a block. */
void lay_out_partitions(const struct step_context *ctx, struct block_layout *block);

phase scatter_keys, match_keys, gather_links;
