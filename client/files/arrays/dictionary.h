/* Dictionary encoding: a column's distinct strings, numbered in byte order, so that codes sort
 * and compare as the strings do. */
#pragma once

#include <uniqd/types.h>

#include "client/files/util/cell.h"

struct dictionary;

/* Codes that can be rewritten in place: a column's, or a field's among records. */
struct coded_text {
    struct dictionary **dictionary;
    char *codes; /* u32 */
    uint64_t length, stride;
};

uint32_t dictionary_size(const struct dictionary *dictionary);
/* UTF-8, which may hold control characters. It lasts until the dictionary is replaced or freed. */
const char *dictionary_text(const struct dictionary *dictionary, uint32_t code);
/* If the text is absent, *code becomes one that no element has. */
bool dictionary_find(const struct dictionary *dictionary, const char *text, uint32_t *code);

/* Recodes both to one merged dictionary, which each then references. A failure changes neither. */
uniqd_status dictionary_unite(struct coded_text a, struct coded_text b, uniqd_error *err);

/* Takes another reference. Both calls accept NULL. */
struct dictionary *dictionary_share(struct dictionary *dictionary);
void dictionary_free(struct dictionary *dictionary);

/* Building one, by interning texts as they arrive */

uniqd_status dictionary_new(struct dictionary **out, uniqd_error *err);

/* The codes count up from 0 until dictionary_sort(). The line is for a message. */
uniqd_status dictionary_add(struct dictionary *dictionary, struct cell text, uint64_t line,
                            uint32_t *code, uniqd_error *err);

/* Adds the texts of a part, and rewrites its packed codes to match. */
uniqd_status dictionary_absorb(struct dictionary *dictionary, const struct dictionary *part,
                               char *codes, uint64_t length, uniqd_error *err);

/* Ends the adding, and rewrites the codes. */
uniqd_status dictionary_sort(struct coded_text text, uniqd_error *err);
