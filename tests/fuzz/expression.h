/* The fuzz target for expressions. Two bytes choose the elements, and the rest is the text. */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "uniqd/types.h"

enum { FUZZ_HEADER_BYTES = 2 };

/* Each of those bytes is one of these, or else a type. The second may be UNIQD_NO_TYPE. */
enum { FUZZ_OPAQUE = UNIQD_EACH, FUZZ_TEXT = UNIQD_TEXT, FUZZ_NULLABLE, FUZZ_TABLE, FUZZ_CHOICES };

/* Aborts on finding a fault. */
int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
