/* Text without its dictionary, as the daemon keeps it: UTF-8, padded with zeros to one width. */
#pragma once

#include "client/cli/arrays/array.h"

/* The code of a field of bytes that holds such text. */
#define SPELLED_CODE "text"

/* Spells out the text of a compact array. A column of text becomes records of one field. */
uniqd_status array_spell(struct array *array, uniqd_error *err);

/* The reverse, for which a named array with text is fetched. */
uniqd_status array_unspell(struct array *array, uniqd_error *err);
