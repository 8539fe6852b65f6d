/* Any key as a series of words that are in the keys' order.
 *
 * A key, or each of its columns, is a string of bytes: a text, or ordinals from their top bytes
 * down. A word has seven of those, with zeros past the end, above a byte that tells where the end
 * is. So "a" comes before "a\0". */
#pragma once

#include "kernels/cpu/text_cells.h"
#include "proto/util/base.h"

enum { SORT_WORD_BYTES = 7 };

struct key_place {
    uint32_t column; /* 0 if the keys have none */
    uint64_t byte;
};

/* Where a key goes on after its prefix. */
struct key_place place_after_prefix(const struct hash_pass *pass);

/* Whether its string has bytes after those in the word. */
bool word_has_more(uint64_t word);

/* NULL if that column of the keys is not text. */
HOST_DEVICE const struct texts *texts_in_column(const struct key_source *keys, uint32_t column) {
    const struct texts *texts = keys->columns ? &keys->columns[column].texts : &keys->texts;
    return texts->offsets ? texts : NULL;
}

void load_sort_words(const struct hash_pass *pass, struct key_place place, const uint32_t *firsts,
                     uint64_t count, uint64_t *words);

/* A load may need two lines in turn: one that says where the key lies, and then the key's. These
 * are inlined, as GCC drops a call to a function that only prefetches. */
HOST_DEVICE void fetch_key_bounds(const struct key_source *keys, uint32_t column, uint32_t first) {
    const struct texts *texts = texts_in_column(keys, column);
    if (texts) __builtin_prefetch(texts->offsets + (uint64_t)first * texts->offset_size);
    else if (!keys->columns && keys->rows.starts) __builtin_prefetch(keys->rows.starts + first);
}

HOST_DEVICE void fetch_key_bytes(const struct key_source *keys, struct key_place place,
                                 uint32_t first) {
    const struct texts *texts = texts_in_column(keys, place.column);
    if (texts) {
        const struct text_view text = text_span(texts, first, one_thread);
        __builtin_prefetch(text.data + MIN(place.byte, text.length));
    } else if (keys->columns) {
        const struct key_column *column = &keys->columns[place.column];
        __builtin_prefetch(element_of(&column->numbers, first >> 3 * column->is_bits));
    } else {
        const struct key_view key = key_at(keys, first, one_thread);
        __builtin_prefetch(key.data + MIN(place.byte, key.length * keys->elements.size));
    }
}

/* Whether all these keys have so many more bytes, and the same ones. It says no if their memory
 * does not show that. The place and the length are multiples of 8, so they cut no number. */
bool keys_share_bytes(const struct key_source *keys, struct key_place place, uint64_t length,
                      const uint32_t *firsts, uint64_t count);
