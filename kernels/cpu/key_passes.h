/* Shares a pass over keys among a pool's threads. The histogram is privatized: each thread counts
 * in its own copy of the bins, in the workspace, and all then merge the copies. */
#pragma once

#include "kernels/cpu/partition.h"

uint64_t count_workspace_bytes(const struct engine *engine, const struct key_pass *pass);
void parallel_key_pass(const struct engine *engine, const struct key_pass *pass);
