/* A column of text in a back end's memory, as its passes read it. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

/* The offsets have been checked, but may be a client's, who can change them. So a reader clamps
 * every text to the bytes, and to the longest. */
struct texts {
    const char *bytes; /* from the first text */
    uint64_t size;
    const char *offsets; /* packed and aligned; NULL if there is no such column */
    uint64_t first;      /* the first offset */
    uint64_t longest;
    const uint8_t *missing; /* a packed mask or validity bits; may be NULL */
    uint8_t offset_size;
    bool missing_is_bits;
};
