/* Shares slices and copies among a pool's threads, when they are large enough to repay it. */
#pragma once

#include "kernels/cpu/partition.h"

struct summary parallel_slice(const struct engine *engine, const struct slice *slice);

struct outcome parallel_pass(const struct engine *engine, const struct pass *pass);

void parallel_copy(const struct engine *engine, void *to, const void *from, uint64_t bytes);
