/* The CPU's part of distinct. */
#pragma once

#include "kernels/cpu/parallel.h"
#include "kernels/distinct/key_pass.h"

void parallel_key_pass(const struct engine *engine, const struct key_pass *pass);

uint64_t sort_workspace_bytes(uint64_t length);
void parallel_sort(const struct engine *engine, const struct sort *sort);
