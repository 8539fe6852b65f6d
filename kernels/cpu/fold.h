/* Turns a mark for each part of a record into a mark for each record. */
#pragma once

#include <stddef.h>
#include <stdint.h>

/* Sets bit i of the mask if any is set in the ith group of `parts` bits, and clears the rest of the
 * last word. Zeros follow the groups, up to the end of the word after their last. */
void fold_marks(const uint64_t *bits, unsigned parts, size_t groups, uint64_t *mask);
