/* The apostrophe that keeps a cell of a CSV file text in a spreadsheet, and taking it off again. */
#pragma once

#include "client/files/arrays/array.h"

/* How the files that may have them start: a byte-order mark, and the quote of the first name. */
#define APOSTROPHE_FILE_START "\xef\xbb\xbf\""

/* Whether a spreadsheet or a reader of tables could take the text for a formula, a number, a date,
 * a boolean or a missing value; or whether it is such text after apostrophes of its own. */
bool apostrophe_is_needed(struct cell text);

/* The text without an apostrophe that it needed. */
struct cell apostrophe_removed(struct cell text);

/* The same for a column of text from such a file. */
uniqd_status apostrophes_remove(struct array_column *column, uniqd_error *err);
