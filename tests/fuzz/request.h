/* The fuzz target for requests. Its input is one frame, as a client sends it. */
#pragma once

#include <stddef.h>
#include <stdint.h>
#include <uniqd/types.h>

/* What any handle or name stands for. */
enum { FUZZ_MEMORY_BYTES = 1024 };

/* Decodes the frame as the daemon does, and runs a small job too. Aborts on finding a fault. */
uniqd_status fuzz_request(const uint8_t *data, size_t size, uniqd_error *err);

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);
