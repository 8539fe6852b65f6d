#include "client/cli/table/utf8.h"

#include "client/cli/table/notes.h"

enum { LOOKBACK = 3 };

static inline uint8_t needs_continuing(const uint8_t *at) {
    return (at[-1] >= 0xc0) | (at[-2] >= 0xe0) | (at[-3] >= 0xf0);
}

/* By table 3-7 of the Unicode standard, with no branches, so that a loop of it is vectorised.
 * mbrtowc() would take longer than all the parsing. */
static inline uint8_t is_bad(const uint8_t *at) {
    const uint8_t byte = at[0], before = at[-1];
    return (needs_continuing(at) ^ continues_character((char)byte)) | !byte |
           ((byte & 0xfe) == 0xc0) | (byte > 0xf4) | ((before == 0xe0) & (byte < 0xa0)) |
           ((before == 0xed) & (byte > 0x9f)) | ((before == 0xf0) & (byte < 0x90)) |
           ((before == 0xf4) & (byte > 0x8f));
}

/* Copies a byte and those before it, with blanks around the text, and returns the copy of it. */
static const uint8_t *look_back(struct cell text, size_t place, uint8_t copy[LOOKBACK + 1]) {
    for (size_t i = 0, from = place - LOOKBACK; i <= LOOKBACK; i++, from++)
        copy[i] = from < cell_bytes(text) ? (uint8_t)text.start[from] : ' ';
    return copy + LOOKBACK;
}

bool is_ascii(struct cell text) {
    uint8_t bits = 0;
    for (const char *at = text.start; at < text.end; at++) bits |= (uint8_t)(*at | (*at - 1));
    return bits < 0x80;
}

bool is_utf8(struct cell text) {
    uint8_t copy[LOOKBACK + 1], bad = is_bad(look_back(text, cell_bytes(text), copy));
    for (size_t i = 0; i < LOOKBACK; i++) bad |= is_bad(look_back(text, i, copy));
    for (size_t i = LOOKBACK; i < cell_bytes(text); i++)
        bad |= is_bad((const uint8_t *)text.start + i);
    return !bad;
}

const char *find_bad_byte(struct cell cell) {
    if (is_utf8(cell)) return NULL;
    for (size_t i = 0, character = 0; i <= cell_bytes(cell); i++) {
        uint8_t copy[LOOKBACK + 1];
        const uint8_t *at = look_back(cell, i, copy);
        if (!needs_continuing(at)) character = i;
        if (is_bad(at)) return cell.start + character;
    }
    return NULL;
}

uniqd_status check_utf8(struct cell text, struct cell part, uniqd_error *err) {
    const char *bad = find_bad_byte(part);
    if (!bad) return UNIQD_OK;
    return error_at(err, line_number(text, bad),
                    " is not UTF-8 text (byte 0x%02x); name its encoding, as in --encoding "
                    "windows-1252 or --encoding UTF-16, or give raw binary a --dtype",
                    (unsigned char)*bad);
}
