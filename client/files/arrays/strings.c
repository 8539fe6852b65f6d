#include "client/files/arrays/strings.h"

#include <stdatomic.h>
#include <string.h>
#include <uniqd.h>

#include "proto/util/base.h"
#include "proto/util/error.h"
#include "proto/util/unicode.h"

/* The C library's conversions depend on the locale, and refuse the lone surrogates that Python's
 * strings may hold. */
enum { LAST_CODE_POINT = 0x10ffff };

struct decoding {
    struct fixed_strings strings;
    uint64_t *offsets;
    char *text; /* NULL while the lengths are found */
    _Atomic bool is_invalid;
};

/* Gives the bytes of its text, and writes them unless to is NULL. */
static uint64_t decode(struct decoding *decoding, const char *string, char *to) {
    const struct fixed_strings *strings = &decoding->strings;
    uint64_t end = strings->bytes, used = 0;
    while (end >= 4 && memcmp(string + end - 4, &(uint32_t){0}, 4) == 0) end -= 4;
    if (!strings->is_utf32) {
        while (end && !string[end - 1]) end--;
        if (to) memcpy(to, string, end);
        return end;
    }
    for (uint64_t at = 0; at < end; at += 4) {
        uint32_t code;
        memcpy(&code, string + at, sizeof code);
        if (strings->big_endian) code = __builtin_bswap32(code);
        if (code > LAST_CODE_POINT) decoding->is_invalid = true;
        if (to) utf8_put(code, utf8_bytes(code), to + used);
        used += utf8_bytes(code);
    }
    return used;
}

static void decode_range(void *context, uint64_t first, uint64_t end) {
    struct decoding *decoding = context;
    for (uint64_t i = first; i < end; i++) {
        const char *string = decoding->strings.data + (int64_t)i * decoding->strings.stride;
        if (decoding->text) decode(decoding, string, decoding->text + decoding->offsets[i]);
        else decoding->offsets[i + 1] = decode(decoding, string, NULL);
    }
}

uint64_t offsets_from_lengths(uint64_t *offsets, uint64_t count) {
    for (uint64_t i = 0, sum = 0; i < count; i++) offsets[i + 1] = sum += offsets[i + 1];
    return offsets[count];
}

uniqd_status strings_to_text(struct fixed_strings strings, struct mapping *bytes,
                             struct mapping *offsets, uniqd_error *err) {
    TRY(memory_reserve((strings.length + 1) * sizeof(uint64_t), offsets, err));
    struct decoding decoding = {strings, .offsets = (uint64_t *)offsets->start};
    const uint64_t grain = FRESH_BYTES_PER_THREAD / (strings.bytes + sizeof(uint64_t));
    uniqd_parallel_for(strings.length, grain, decode_range, &decoding);
    if (decoding.is_invalid)
        return error_set(err, UNIQD_E_INVALID, "a string has a number that is no character");
    /* The spare bytes keep the last string in bounds, should a mapped file change meanwhile. */
    TRY(memory_reserve(offsets_from_lengths(decoding.offsets, strings.length) + strings.bytes,
                       bytes, err));
    decoding.text = bytes->start;
    uniqd_parallel_for(strings.length, grain, decode_range, &decoding);
    return UNIQD_OK;
}

size_t text_to_utf32(const char *text, size_t bytes, char *to) {
    size_t count = 0;
    for (size_t at = 0; at < bytes; count++) {
        const uint8_t lead = (uint8_t)text[at++];
        const unsigned more = (lead >= 0xc0) + (lead >= 0xe0) + (lead >= 0xf0);
        uint32_t code = more ? lead & (0x7fU >> more) : lead;
        for (unsigned i = 0; i < more; i++, at++) {
            if (at == bytes || !continues_character(text[at])) return SIZE_MAX;
            code = code << 6 | (text[at] & 0x3f);
        }
        if (code > LAST_CODE_POINT || utf8_bytes(code) != more + 1) return SIZE_MAX;
        if (to) memcpy(to + count * sizeof code, &code, sizeof code);
    }
    return count;
}
