#include "proto/util/unicode.h"

#include <string.h>

int32_t utf8_take(const uint8_t **at, const uint8_t *end) {
    static const int32_t lowest[] = {0, 0x80, 0x800, 0x10000};
    const uint8_t lead = *(*at)++;
    if (lead < 0x80) return lead;
    if (lead < 0xc0 || lead >= 0xf8) return NOT_UTF8;
    const int more = 1 + (lead >= 0xe0) + (lead >= 0xf0);
    int32_t code = lead & (0x3f >> more);
    for (int i = 0; i < more; i++) {
        if (*at == end || !continues_character((char)**at)) return NOT_UTF8;
        code = code << 6 | (*(*at)++ & 0x3f);
    }
    const bool is_surrogate = code >= 0xd800 && code < 0xe000;
    return code < lowest[more] || code > 0x10ffff || is_surrogate ? NOT_UTF8 : code;
}

bool is_control_character(int32_t code) {
    return code < 0x20 || (code >= 0x7f && code < 0xa0) || (code >= 0x2028 && code <= 0x202e) ||
           (code >= 0x2066 && code <= 0x2069);
}

size_t utf8_fit(const char *text, size_t limit) {
    size_t length = strnlen(text, limit);
    while (length && continues_character(text[length])) length--;
    return length;
}
