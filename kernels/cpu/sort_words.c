#include "kernels/cpu/sort_words.h"

#include "kernels/cpu/hash_columns.h"

enum {
    /* A word's low byte is how many bytes are left, up to 8, plus this: a key may have ended
     * anywhere in its prefix. */
    PREFIX_BYTES = 8,
    HAS_MORE = PREFIX_BYTES + SORT_WORD_BYTES + 1,
    FETCHED_AHEAD = 16,
};

#define MISSING_WORD UINT64_MAX

struct key_place place_after_prefix(const struct hash_pass *pass) {
    return (struct key_place){.byte = (pass->prefix_bits - pass->row_bits) / 8U};
}

bool word_has_more(uint64_t word) { return (uint8_t)word == HAS_MORE; }

/* Of the bytes from `at` on, of a string of that length. */
static uint64_t sort_word(uint64_t bytes, uint64_t at, uint64_t length) {
    const uint64_t end = length + PREFIX_BYTES;
    return bytes >> 8 << 8 | MIN(end - MIN(at, end), HAS_MORE);
}

static uint64_t word_of_text(const struct texts *texts, uint32_t index, uint64_t at) {
    if (text_is_missing(texts, index, one_thread)) return MISSING_WORD;
    const struct text_view text = text_span(texts, index, one_thread);
    const uint64_t skipped = MIN(at, text.length), count = MIN(text.length - skipped, 8);
    const char *from = text.data + skipped;
    uint64_t bytes = 0;
    if ((uint64_t)(from - texts->bytes) + 8 <= texts->size) bytes = text_word(from);
    else if (count) memcpy(&bytes, from, count);
    return sort_word(in_byte_order(bytes) & ~(UINT64_MAX >> 4 * count >> 4 * count), at,
                     text.length);
}

static uint64_t word_of_cell(const struct key_column *column, uint32_t row, uint64_t at) {
    const struct number_cell cell = number_cell_at(column, row, cell_width(column));
    const unsigned width = column->field.width;
    if (cell.is_missing) return MISSING_WORD;
    return sort_word(cell.value << 8 * (8 - width + at), at, width);
}

/* A place among a key's numbers. */
struct number_place {
    uint64_t byte, number, element_bytes;
    unsigned skipped; /* of that number's bytes */
};

static unsigned part_width(const struct key_source *keys, uint32_t part) {
    return (unsigned)facts_of(keys->parts[part].type).size;
}

static struct number_place find_number(const struct key_source *keys, uint64_t byte) {
    const uint64_t width = keys->field.width;
    if (!keys->parts)
        return (struct number_place){byte, byte / width, width * keys->part_count,
                                     (unsigned)(byte % width)};
    uint64_t element_bytes = part_width(keys, 0);
    for (uint32_t part = 1; part < keys->part_count; part++)
        element_bytes += part_width(keys, part);
    uint32_t part = 0, skipped = (uint32_t)(byte % element_bytes);
    while (skipped >= part_width(keys, part)) skipped -= part_width(keys, part++);
    return (struct number_place){byte, byte / element_bytes * keys->part_count + part,
                                 element_bytes, skipped};
}

static uint64_t word_of_numbers(const struct hash_pass *pass, uint32_t index,
                                struct number_place place) {
    const struct key_source *keys = &pass->keys;
    const struct key_access access = {.lane_count = 1, .by_words = keys->plain_bytes};
    const struct key_view key = key_at(keys, index, access);
    uint64_t bytes = 0, next = place.number;
    for (unsigned filled = 0, skipped = place.skipped;
         filled < SORT_WORD_BYTES && next < key.length * keys->part_count; skipped = 0) {
        const struct key_number number = number_of(pass, keys, key, next++, access);
        bytes |= number.value << 8 * (8 - number.width + skipped) >> 8 * filled;
        filled += number.width - skipped;
    }
    return sort_word(bytes, place.byte, key.length * place.element_bytes);
}

void load_sort_words(const struct hash_pass *pass, struct key_place place, const uint32_t *firsts,
                     uint64_t count, uint64_t *restrict words) {
    const struct key_source *keys = &pass->keys;
    const struct texts *texts = texts_in_column(keys, place.column);
    const struct number_place number =
        texts || keys->columns ? (struct number_place){0} : find_number(keys, place.byte);
    for (uint64_t i = 0; i < count; i++) {
        const uint64_t near = i + FETCHED_AHEAD, far = near + FETCHED_AHEAD;
        if (far < count) fetch_key_bounds(keys, place.column, firsts[far]);
        if (near < count) fetch_key_bytes(keys, place, firsts[near]);
        if (texts) words[i] = word_of_text(texts, firsts[i], place.byte);
        else if (!keys->columns) words[i] = word_of_numbers(pass, firsts[i], number);
        else words[i] = word_of_cell(&keys->columns[place.column], firsts[i], place.byte);
    }
}

/* NULL unless it has more than `length` of them. */
static const char *long_key_bytes(const struct key_source *keys, const struct texts *texts,
                                  uint32_t index, uint64_t length) {
    if (texts) {
        const struct text_view text = text_span(texts, index, one_thread);
        return text.length > length ? text.data : NULL;
    }
    const struct key_view key = key_at(keys, index, one_thread);
    return key.length * keys->elements.size > length ? key.data : NULL;
}

bool keys_share_bytes(const struct key_source *keys, struct key_place place, uint64_t length,
                      const uint32_t *firsts, uint64_t count) {
    const struct texts *texts = texts_in_column(keys, place.column);
    if (!texts && (keys->columns || !keys->plain_bytes)) return false;
    const char *model = long_key_bytes(keys, texts, firsts[0], place.byte + length);
    for (uint64_t i = 1; model && i < count; i++) {
        const char *bytes = long_key_bytes(keys, texts, firsts[i], place.byte + length);
        if (!bytes || memcmp(model + place.byte, bytes + place.byte, length) != 0) return false;
    }
    return model;
}
