/* The characters of UTF-8 text, whatever the caller's locale. */
#pragma once

#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

enum { NOT_UTF8 = -1 };

static inline bool continues_character(char byte) { return (byte & 0xc0) == 0x80; }

static inline unsigned utf8_bytes(uint32_t code) {
    return 1 + (code > 0x7f) + (code > 0x7ff) + (code > 0xffff);
}

/* Writes any number in that many bytes, be it a character or not. */
static inline void utf8_put(uint32_t code, unsigned bytes, char *to) {
    for (unsigned i = bytes - 1; i; i--, code >>= 6) to[i] = (char)(0x80 | (code & 0x3f));
    *to = (char)(bytes == 1 ? code : code | 0xff00U >> bytes);
}

/* The code point at *at, or NOT_UTF8. It moves *at on by at least a byte. */
int32_t utf8_take(const uint8_t **at, const uint8_t *end);

/* What a terminal or a log would act on: C0, C1, line separators and changes of direction. */
bool is_control_character(int32_t code);

/* The length of the text, or of its longest start within the limit that splits no character. */
size_t utf8_fit(const char *text, size_t limit);
