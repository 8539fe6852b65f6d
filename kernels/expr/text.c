#include "kernels/expr/text.h"

#include <errno.h>
#include <locale.h>
#include <math.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>

#include "proto/util/base.h"
#include "proto/util/error.h"
#include "proto/util/unicode.h"

enum { EXCERPT_BYTES = 24, CAUSE_BYTES = 200 };

#define SPACES " \t\r\n"
#define DIGITS "0123456789"

static void make_printable(char *string) {
    const uint8_t *next = (uint8_t *)string, *const end = next + strlen(string);
    for (char *at = string; *at; at = (char *)next) {
        const int32_t code = utf8_take(&next, end);
        if (code == NOT_UTF8 || is_control_character(code))
            memset(at, strchr(SPACES, *at) ? ' ' : '?', (size_t)((char *)next - at));
    }
}

void text_fail(struct text *text, const char *place, const char *format, ...) {
    if (text->status != UNIQD_OK) return;
    text->status = UNIQD_E_INVALID;
    if (!text->err) return;
    char cause[CAUSE_BYTES];
    va_list args;
    va_start(args, format);
    vsnprintf(cause, sizeof cause, format, args);
    va_end(args);

    unsigned column = 1;
    for (const char *at = text->start; at < place; at++) column += !continues_character(*at);
    const int shown = (int)utf8_fit(place, EXCERPT_BYTES);
    if (*place)
        error_format(text->err, "%s (column %u, at \"%.*s%s\")", cause, column, shown, place,
                     place[shown] ? "..." : "");
    else error_format(text->err, "%s (column %u, at the end)", cause, column);
    make_printable(text->err->message);
}

static bool is_one_of(char c, const char *set) { return c && strchr(set, c); }

/* Not <ctype.h>'s, which follow the caller's locale. */
static bool is_digit(char c) { return c >= '0' && c <= '9'; }
static bool is_in_word(char c) {
    return is_digit(c) || (c >= 'a' && c <= 'z') || (c >= 'A' && c <= 'Z') || c == '_';
}

/* The caller's locale may write a comma for the point. */
static double read_real(struct text *text, const char *place, char **end) {
    locale_t plain = newlocale(LC_ALL_MASK, "C", (locale_t)0);
    if (!plain) {
        text_fail(text, place, "no host memory to read a number");
        text->status = UNIQD_E_NOMEM;
        return 0;
    }
    const double number = strtod_l(place, end, plain);
    freelocale(plain);
    if (isinf(number)) text_fail(text, place, "this number is too large for f64; infinity is inf");
    return number;
}

static void read_number(struct text *text, struct token *token) {
    const char *place = token->place;
    const bool hex = place[0] == '0' && is_one_of(place[1], "xX");
    char *end;
    errno = 0;
    token->number = (uniqd_scalar){UNIQD_UNSIGNED, .as.u = strtoull(place, &end, hex ? 16 : 10)};
    if (is_one_of(*end, hex ? ".pP" : ".eE"))
        token->number = (uniqd_scalar){UNIQD_REAL, .as.f = read_real(text, place, &end)};
    else if (errno)
        text_fail(text, place,
                  "this integer needs more than 64 bits; a float is written like 1e20");
    else if (!hex && place[0] == '0' && token->number.as.u)
        text_fail(text, place, "an integer cannot start with 0, which C would read as octal");
    if (is_in_word(*end) || *end == '.')
        text_fail(text, place,
                  "this is not a number; one is written like 12, 0xff or 1.5e3, "
                  "without a suffix");
    token->length = (unsigned)(end - place);
}

/* 9 in the pattern stands for a digit. Gives the end of the match, or NULL. */
static const char *after_pattern(const char *at, const char *pattern) {
    for (; *pattern; at++, pattern++)
        if (*pattern == '9' ? !is_digit(*at) : *at != *pattern) return NULL;
    return at;
}

/* As 2024-12-31, 2024-1-5, 31-12-2024, 31-12-24 or 2024-12. Gives its end, or NULL. */
static const char *after_date(const char *place) {
    size_t digits[3] = {strspn(place, DIGITS)};
    const char *end = place + digits[0];
    for (int i = 1; i < 3 && after_pattern(end, "-9"); i++) {
        digits[i] = strspn(end + 1, DIGITS);
        end += 1 + digits[i];
    }
    if (!digits[1] || digits[1] > 2 || *end == '.') return NULL;
    if (digits[0] <= 2)
        return digits[2] == 4 || digits[0] + digits[1] + digits[2] == 6 ? end : NULL;
    if (digits[0] != 4 || digits[2] > 2) return NULL;
    const bool is_month =
        is_one_of(*place, "12") && digits[1] == 2 && strncmp(end - 2, "12", 2) <= 0;
    return digits[2] || is_month ? end : NULL;
}

static const char *after_time_of_day(const char *at) {
    if (!after_pattern(at, "T9") && !after_pattern(at, " 99:")) return at;
    at += 1 + strspn(at + 1, DIGITS ":.");
    if (after_pattern(at, "+99") || after_pattern(at, "-99"))
        return at + 1 + strspn(at + 1, DIGITS ":");
    return at + (*at == 'Z');
}

static void read_parameter(struct text *text, struct token *token) {
    token->length = 1 + (unsigned)strspn(token->place + 1, DIGITS);
    if (token->length == 1)
        text_fail(text, token->place, "a parameter is written $0, $1 and so on");
    else token->number.as.u = strtoull(token->place + 1, NULL, 10);
}

static void read_string(struct text *text, struct token *token) {
    const char *at = token->place + 1;
    for (; *at && *at != *token->place; at++) at += *at == '\\' && at[1];
    if (!*at) text_fail(text, token->place, "this quote is never closed");
    token->length = (unsigned)(at + 1 - token->place);
}

static void read_symbol(struct text *text, struct token *token) {
    static const char pairs[][3] = {"==", "!=", "<=", ">=", "&&", "||", "//", "<<", ">>"};
    const char *place = token->place;
    token->length = 2;
    for (size_t i = 0; i < COUNT_OF(pairs); i++)
        if (after_prefix(place, pairs[i])) return;
    token->length = 1;
    if (after_prefix(place, "**")) text_fail(text, place, "there is no **; write x * x");
    else if (*place == '=') text_fail(text, place, "a single = is no operator; write ==");
    else if (*place & 0x80)
        text_fail(text, place,
                  "this character has no meaning outside plain quotes, as in x['name'] == 'text'");
    else if (!is_one_of(*place, "+-*/%&|^~!<>()[],."))
        text_fail(text, place, "this character has no meaning in an expression");
}

struct token token_at(struct text *text, const char *place) {
    place += strspn(place, SPACES);
    const struct token end = {.kind = TOKEN_END, .place = place};
    struct token token = end;
    if (!*place) return end;
    const char *date_end = is_digit(*place) ? after_date(place) : NULL;
    if (date_end) {
        token.kind = TOKEN_DATE;
        token.length = (unsigned)(after_time_of_day(date_end) - place);
    } else if (is_digit(place[*place == '.'])) {
        token.kind = TOKEN_NUMBER;
        read_number(text, &token);
    } else if (is_in_word(*place)) {
        token.kind = TOKEN_WORD;
        while (is_in_word(place[token.length])) token.length++;
    } else if (*place == '$') {
        token.kind = TOKEN_PARAMETER;
        read_parameter(text, &token);
    } else if (is_one_of(*place, "\"'")) {
        token.kind = TOKEN_STRING;
        read_string(text, &token);
    } else {
        token.kind = TOKEN_SYMBOL;
        read_symbol(text, &token);
    }
    return text->status == UNIQD_OK ? token : end;
}

void token_unquote(const struct token *token, char *out) {
    for (const char *at = token->place + 1; at < token->place + token->length - 1; at++) {
        at += *at == '\\';
        *out++ = *at;
    }
    *out = 0;
}

bool token_names(const struct token *token, const char *name) {
    if (token->kind != TOKEN_STRING) return token_is(token, name);
    char string[UNIQD_MAX_TEXT];
    if (token->length > sizeof string) return false;
    token_unquote(token, string);
    return strcmp(string, name) == 0;
}
