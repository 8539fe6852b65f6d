#include "proto/util/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

#include "proto/util/unicode.h"

struct quoted quote(const char *name) {
    struct quoted quoted;
    if (!name) name = "";
    const size_t length = utf8_fit(name, sizeof quoted.text - sizeof "'...'");
    snprintf(quoted.text, sizeof quoted.text, "'%.*s%s'", (int)length, name,
             name[length] ? "..." : "");
    return quoted;
}

void error_format(uniqd_error *err, const char *format, ...) {
    if (!err) return;
    va_list args;
    va_start(args, format);
    char
        text[sizeof err->message + 1]; /* the extra byte shows whether the cut splits a character */
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    const size_t length = utf8_fit(text, sizeof err->message - 1);
    memcpy(err->message, text, length);
    err->message[length] = '\0';
}

void error_format_errno(uniqd_error *err, const char *format, ...) {
    char scratch[64];
    const char *cause = strerror_r(errno, scratch, sizeof scratch);
    /* Shorter than a message, so that a long path cannot push the cause out. */
    char what[sizeof err->message - sizeof scratch];
    va_list args;
    va_start(args, format);
    vsnprintf(what, sizeof what, format, args);
    va_end(args);
    error_format(err, "%s: %s", what, cause);
}
