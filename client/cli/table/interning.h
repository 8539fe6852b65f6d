/* Making a dictionary from texts as they come. */
#pragma once

#include "client/cli/table/cell.h"
#include "client/cli/table/dictionary.h"

uniqd_status dictionary_new(struct dictionary **out, uniqd_error *err);

/* The codes count up from 0 until dictionary_sort(). The line is for a message. */
uniqd_status dictionary_add(struct dictionary *dictionary, struct cell text, uint64_t line,
                            uint32_t *code, uniqd_error *err);

/* Adds the texts of a part, and rewrites its packed codes to match. */
uniqd_status dictionary_absorb(struct dictionary *dictionary, const struct dictionary *part,
                               char *codes, uint64_t length, uniqd_error *err);

/* Ends the adding, and rewrites the codes. */
uniqd_status dictionary_sort(struct coded_text text, uniqd_error *err);
