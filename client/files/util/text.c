#include "client/files/util/text.h"

#include <inttypes.h>
#include <locale.h>
#include <string.h>
#include <wchar.h>
#include <wctype.h>

#include "proto/util/base.h"
#include "proto/util/error.h"
#include "proto/util/unicode.h"

enum { REPLACEMENT_CHARACTER = 0xfffd, LONGEST_GUESS = 64 };

struct character {
    wchar_t code;
    size_t bytes;
    bool printable;
};

/* JSON is UTF-8 whatever the user's locale, and numbers must keep their decimal point. */
void text_init(void) { setlocale(LC_CTYPE, "C.UTF-8"); }

static struct character first_character(const char *text, const char *end) {
    if (!*text) return (struct character){0, 1, false};
    wchar_t code;
    const size_t available = MIN((size_t)(end - text), 4);
    const size_t bytes = mbrtowc(&code, text, available, &(mbstate_t){0});
    if (bytes > available || code > 0x10ffff)
        return (struct character){REPLACEMENT_CHARACTER, 1, false};
    return (struct character){code, bytes, iswprint((wint_t)code) && !is_control_character(code)};
}

void text_put(FILE *to, const char *text) { text_put_span(to, text, strchr(text, 0)); }

void text_put_json(FILE *to, const char *text) { text_put_json_span(to, text, strchr(text, 0)); }

void text_put_span(FILE *to, const char *text, const char *end) {
    while (text < end) {
        const struct character next = first_character(text, end);
        for (const char *after = text + next.bytes; text < after; text++) {
            if (next.printable) fputc(*text, to);
            else fprintf(to, "\\x%02x", (unsigned char)*text);
        }
    }
}

void text_put_json_span(FILE *to, const char *text, const char *end) {
    fputc('"', to);
    while (text < end) {
        const struct character next = first_character(text, end);
        if (next.code == '"' || next.code == '\\') fputc('\\', to);
        if (next.printable || next.code > 0xffff) fwrite(text, 1, next.bytes, to);
        else fprintf(to, "\\u%04x", (unsigned)next.code);
        text += next.bytes;
    }
    fputc('"', to);
}

int text_width(const char *text) {
    int width = 0;
    for (const char *end = strchr(text, 0); text < end;) {
        const struct character next = first_character(text, end);
        width += MAX(wcwidth(next.code), 0);
        text += next.bytes;
    }
    return width;
}

bool text_ends_with(const char *text, const char *ending) {
    const size_t length = strlen(text), ending_length = strlen(ending);
    return length >= ending_length && strcasecmp(text + length - ending_length, ending) == 0;
}

bool text_is_digits(const char *text) { return *text && !text[strspn(text, "0123456789")]; }

/* Its last bytes, no more than so many, from the start of a character. */
static const char *tail_of(const char *text, size_t bytes) {
    text += strlen(text) - bytes;
    while (continues_character(*text)) text++;
    return text;
}

struct short_text text_shortened(const char *text) {
    struct short_text out;
    const size_t length = strlen(text), kept = sizeof out.text - sizeof "...";
    if (length <= kept) snprintf(out.text, sizeof out.text, "%s", text);
    else snprintf(out.text, sizeof out.text, "...%s", tail_of(text, kept));
    return out;
}

struct short_text text_grouped(uint64_t number) {
    char digits[24];
    const int length = snprintf(digits, sizeof digits, "%" PRIu64, number);
    struct short_text out = {0};
    char *end = out.text;
    for (int i = 0; i < length; i++) {
        if (i && (length - i) % 3 == 0) *end++ = ',';
        *end++ = digits[i];
    }
    return out;
}

struct short_text text_counted(uint64_t number, const char *noun) {
    struct short_text out = text_grouped(number);
    const size_t used = strlen(out.text);
    snprintf(out.text + used, sizeof out.text - used, " %s%s", noun, number == 1 ? "" : "s");
    return out;
}

struct short_text text_bytes(uint64_t bytes) {
    if (bytes < KIB) return text_counted(bytes, "byte");
    const char *unit = "KMGTPE";
    double size = (double)bytes / KIB;
    for (; size >= KIB; unit++) size /= KIB;
    struct short_text out;
    snprintf(out.text, sizeof out.text, "%.1f %ciB", size, *unit);
    return out;
}

/* Letters to add, drop, change or swap with their neighbour. */
static size_t edit_distance(const char *a, const char *b) {
    const size_t rows = strnlen(a, LONGEST_GUESS), columns = strnlen(b, LONGEST_GUESS);
    size_t cost[LONGEST_GUESS + 1][LONGEST_GUESS + 1] = {0};
    for (size_t i = 0; i <= rows; i++) cost[i][0] = i;
    for (size_t j = 0; j <= columns; j++) cost[0][j] = j;
    for (size_t i = 1; i <= rows; i++) {
        for (size_t j = 1; j <= columns; j++) {
            const size_t changed = cost[i - 1][j - 1] + (strncasecmp(a + i - 1, b + j - 1, 1) != 0);
            const size_t shifted = MIN(cost[i - 1][j], cost[i][j - 1]) + 1;
            cost[i][j] = MIN(changed, shifted);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                cost[i][j] = MIN(cost[i][j], cost[i - 2][j - 2] + 1);
        }
    }
    return cost[rows][columns];
}

void suggestion_consider(struct suggestion *guess, const char *name) {
    const size_t typed = strlen(guess->typed);
    const bool abbreviates = typed >= 3 && strncmp(name, guess->typed, typed) == 0;
    const size_t distance = abbreviates ? 1 : edit_distance(guess->typed, name);
    if (distance > (typed > 6 ? 2 : 1) || (guess->nearest && distance >= guess->distance)) return;
    guess->nearest = name;
    guess->distance = distance;
}

uniqd_status suggestion_refuse(const struct suggestion *suggestion, const char *noun,
                               unsigned count, uniqd_error *err) {
    const struct short_text typed = text_shortened(suggestion->typed);
    if (suggestion->nearest)
        return error_set(err, UNIQD_E_INVALID, "it has no %s '%s'; did you mean '%s'?", noun,
                         typed.text, text_shortened(suggestion->nearest).text);
    return error_set(err, UNIQD_E_INVALID, "it has no %s '%s'; 'uniqctl info' lists its %s", noun,
                     typed.text, text_counted(count, noun).text);
}

uniqd_status prefix_error(const char *name, uniqd_status status, uniqd_error *err) {
    if (status == UNIQD_OK || !err) return status;
    const uniqd_error cause = *err;
    /* The end of a message, which is often the remedy, matters more than the start of a path. */
    enum { SHORTEST_NAME = 24 };
    const size_t used = strlen(cause.message) + sizeof "...: ", length = strlen(name);
    const size_t room = MAX(sizeof cause.message - MIN(used, sizeof cause.message), SHORTEST_NAME);
    if (length <= room) return error_set(err, status, "%s: %s", name, cause.message);
    return error_set(err, status, "...%s: %s", tail_of(name, room), cause.message);
}
