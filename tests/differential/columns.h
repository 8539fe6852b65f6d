/* The children of a zip, made from the records that a case holds for the reference.
 *
 * There, text is a u32. It is spelled as its bytes from the highest to the last that is not 0, each
 * after the case's text_padding of filler. So 0 is "", and texts sort as their numbers do.
 */
#pragma once

#include "tests/differential/job_case.h"

/* For a part that has its field and its array's type. */
uint64_t column_length(const struct job_case *job_case, const struct case_part *column);

/* Writes what the column holds for the first so many records, packed. */
void column_write(const struct job_case *job_case, const struct case_part *column,
                  const uniqd_array *records, uint64_t length, char *to);
