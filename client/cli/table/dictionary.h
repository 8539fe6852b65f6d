/* The distinct texts of a column, numbered in their order by bytes, so that codes sort and compare
 * as the texts do. */
#pragma once

#include <uniqd/types.h>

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

/* Moves both onto one dictionary, which each then holds and frees. A failure changes neither. */
uniqd_status dictionary_unite(struct coded_text a, struct coded_text b, uniqd_error *err);

/* Another hold on the same dictionary, to be freed too. Both calls accept NULL. */
struct dictionary *dictionary_share(struct dictionary *dictionary);
void dictionary_free(struct dictionary *dictionary);
