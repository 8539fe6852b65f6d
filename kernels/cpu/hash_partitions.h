/* Partitioned hashing of plain numbers: HASH_SCATTER, HASH_MATCH and HASH_GATHER. */
#pragma once

#include "kernels/backend/hash_pass.h"
#include "kernels/cpu/partition.h"

void parallel_partition_pass(const struct engine *engine, const struct hash_pass *pass);
