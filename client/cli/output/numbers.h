/* Numbers as text: integers exactly, floats in the shortest form that reads back the same. */
#pragma once

#include <uniqd/types.h>

#include "client/files/util/text.h"

enum style { STYLE_HUMAN, STYLE_PLAIN, STYLE_JSON };

/* Floats are laid out as in Python: 0.1, 2.0, -0.0, 1e+16, nan, inf. JSON has the last in quotes.
 */
struct short_text number_text(uniqd_type type, const void *number, enum style style);

/* 12.34%. It is 0% or 100% only if it is exactly that. */
struct short_text percent_text(double percent);
/* With the digits that a person needs of an error. */
struct short_text magnitude_text(double error);
