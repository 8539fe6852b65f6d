/* HASH_INSERT and HASH_CODE for keys that are texts, or rows of columns. */
#pragma once

#include "kernels/backend/hash_pass.h"
#include "kernels/cpu/partition.h"

void parallel_insert_texts(const struct engine *engine, const struct hash_pass *pass,
                           unsigned threads, uint64_t chunk_keys);

/* For a range of the probes, on the calling thread. */
void code_texts(const struct hash_pass *whole, uint64_t start, uint64_t end);
