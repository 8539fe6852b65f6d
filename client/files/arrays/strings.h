/* NumPy's strings of a fixed width, S and U, to and from text: bytes with offsets. */
#pragma once

#include "client/files/util/memory.h"

/* Each is padded with zeros, which are no part of it. They need no alignment. */
struct fixed_strings {
    const char *data;
    uint64_t length;
    int64_t stride;
    uint32_t bytes; /* of each */
    bool is_utf32, big_endian;
};

/* Gives their bytes, UTF-32 as UTF-8, and length + 1 offsets of u64 from 0. It runs on the
 * library's threads. The caller releases both mappings, which start zeroed, also on failure. */
uniqd_status strings_to_text(struct fixed_strings strings, struct mapping *bytes,
                             struct mapping *offsets, uniqd_error *err);

/* Gives the number of characters, or SIZE_MAX if it is not UTF-8. to may be NULL. */
size_t text_to_utf32(const char *text, size_t bytes, char *to);

/* Turns lengths, in offsets[1] to offsets[count], into offsets. Gives their sum. */
uint64_t offsets_from_lengths(uint64_t *offsets, uint64_t count);
