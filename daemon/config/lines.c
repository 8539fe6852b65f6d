#include "daemon/config/lines.h"

#include "proto/util/base.h"

#define BYTE_ORDER_MARK "\xef\xbb\xbf"

static const char *problem_of(const char *text, size_t length) {
    if (length > MAX_LINE_BYTES) return "the line is longer than 8190 bytes";
    if (strlen(text) != length) return "this is not text in UTF-8; save it as that";
    /* Else a comment would hide every line after it. */
    const char *ending = strchrnul(text, '\r');
    return ending[strspn(ending, " \t\r")] ? "lines must end in LF or CRLF, not in CR alone" : NULL;
}

bool lines_next(struct line_reader *lines) {
    size_t length = 0;
    int c;
    for (; (c = getc(lines->file)) != EOF && c != '\n'; length++)
        if (length < MAX_LINE_BYTES) lines->text[length] = (char)c;
    if (c == EOF && (!length || ferror(lines->file))) return false;
    lines->text[MIN(length, MAX_LINE_BYTES)] = '\0';
    lines->number++;
    lines->problem = problem_of(lines->text, length);
    if (after_prefix(lines->text, BYTE_ORDER_MARK))
        memset(lines->text, ' ', strlen(BYTE_ORDER_MARK));
    return true;
}
