#include "proto/error.h"

#include <errno.h>
#include <stdarg.h>
#include <stdio.h>
#include <string.h>

void error_format(uniqd_error *err, const char *format, ...) {
    if (!err) return;
    va_list args;
    va_start(args, format);
    vsnprintf(err->message, sizeof err->message, format, args);
    va_end(args);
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
