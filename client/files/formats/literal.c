#include "client/files/formats/literal.h"

#include <ctype.h>
#include <limits.h>
#include <stdlib.h>

#include "proto/util/base.h"
#include "proto/util/error.h"
#include "proto/util/unicode.h"

bool literal_sees(struct literal *literal, const char *token) {
    while (isspace((unsigned char)*literal->at)) literal->at++;
    return after_prefix(literal->at, token);
}

bool literal_take(struct literal *literal, const char *token) {
    if (!literal_sees(literal, token)) return false;
    literal->at += strlen(token);
    return true;
}

uniqd_status literal_expected(const struct literal *literal, const char *what) {
    return error_set(literal->err, UNIQD_E_INVALID,
                     "the .npy header is damaged: expected %s at its byte %td", what,
                     literal->at - literal->start);
}

uniqd_status literal_require(struct literal *literal, const char *token) {
    return literal_take(literal, token) ? UNIQD_OK : literal_expected(literal, token);
}

/* What follows a backslash, of the escapes that repr() writes; 0 for any other. */
static uint32_t take_escape(struct literal *literal) {
    const char letter = *literal->at;
    if (!letter) return 0;
    literal->at++;
    if (strchr("\\'\"", letter)) return (unsigned char)letter;
    if (strchr("nrt", letter)) return letter == 'n' ? '\n' : letter == 'r' ? '\r' : '\t';
    const int digits = letter == 'x' ? 2 : letter == 'u' ? 4 : letter == 'U' ? 8 : 0;
    char hex[9];
    snprintf(hex, sizeof hex, "%.*s", digits, literal->at);
    if ((int)strspn(hex, "0123456789abcdefABCDEF") != digits) return 0;
    literal->at += digits;
    return (uint32_t)strtoul(hex, NULL, 16);
}

/* Gives the number of bytes, or 0 for no character. wcrtomb() would follow the process's locale. */
static size_t encode_utf8(uint32_t code, char *out) {
    if (!code || code > 0x10ffff || (code >= 0xd800 && code <= 0xdfff)) return 0;
    utf8_put(code, utf8_bytes(code), out);
    return utf8_bytes(code);
}

/* Gives the number of bytes, or 0 if no character comes next. */
static size_t take_character(struct literal *literal, char out[MB_LEN_MAX]) {
    if (!*literal->at) return 0;
    out[0] = *literal->at++;
    if (out[0] != '\\' && literal->is_utf8) return 1;
    return encode_utf8(out[0] == '\\' ? take_escape(literal) : (unsigned char)out[0], out);
}

uniqd_status literal_string(struct literal *literal, char *out, size_t capacity) {
    literal_take(literal, "u"); /* Python 2 marked its Unicode strings so */
    if (!literal_take(literal, "'") && !literal_take(literal, "\""))
        return literal_expected(literal, "a quoted string");
    const char quote = literal->at[-1];
    for (size_t used = strlen(out); *literal->at != quote; out[used] = '\0') {
        char character[MB_LEN_MAX];
        const size_t bytes = take_character(literal, character);
        if (!bytes) return literal_expected(literal, "the rest of a quoted string");
        if (used + bytes >= capacity)
            return error_set(literal->err, UNIQD_E_LIMIT,
                             "the .npy header has a string of more than %zu bytes: '%.24s...'",
                             capacity - 1, out);
        memcpy(out + used, character, bytes);
        used += bytes;
    }
    literal->at++;
    return UNIQD_OK;
}

static uniqd_status read_axis(struct literal *literal, void *context) {
    struct array_shape *shape = context;
    if (shape->rank == MAX_AXES)
        return error_set(literal->err, UNIQD_E_LIMIT, "it has more than %d axes", MAX_AXES);
    char *end;
    const uint64_t length = strtoull(literal->at, &end, 10);
    if (!isdigit((unsigned char)*literal->at) || length > INT64_MAX)
        return literal_expected(literal, "the length of an axis");
    shape->axes[shape->rank++] = length;
    literal->at = end;
    literal_take(literal, "L"); /* Python 2 wrote its long integers so */
    return UNIQD_OK;
}

uniqd_status literal_shape(struct literal *literal, struct array_shape *out) {
    return literal_items(literal, "(", ")", read_axis, out);
}

uniqd_status literal_items(struct literal *literal, const char *open, const char *close,
                           uniqd_status (*read_item)(struct literal *, void *), void *context) {
    TRY(literal_require(literal, open));
    while (!literal_take(literal, close)) {
        TRY(read_item(literal, context));
        if (!literal_take(literal, ",")) return literal_require(literal, close);
    }
    return UNIQD_OK;
}
