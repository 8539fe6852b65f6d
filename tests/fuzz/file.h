/* The fuzz target for array files: .npy with its Python literals, .npz, .safetensors and their
 * index, raw binary, types and selectors. The input is "NAME SELECTOR DTYPE\n" and then the file.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Aborts on finding a fault. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

/* How many arrays the target has read to their end. */
extern uint64_t fuzz_arrays_read;
