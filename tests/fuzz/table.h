/* The fuzz target for tables. Two bytes choose the options and the type, and the rest is the text.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

enum { FUZZ_HEADER_BYTES = 2 };

/* Aborts on finding a fault. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
