/* Failing with a status for programs and a message for people. */
#pragma once

#include <uniqd/types.h>

#ifdef __cplusplus
extern "C" {
#endif

/* Writes the message, if err is not NULL. */
void error_format(uniqd_error *err, const char *format, ...) __attribute__((format(printf, 2, 3)));

/* The same, followed by the text of errno. */
void error_format_errno(uniqd_error *err, const char *format, ...)
    __attribute__((format(printf, 2, 3)));

struct quoted {
    char text[56];
};

/* A printable name in quotes, cut short if need be so that a message keeps its cause. */
struct quoted quote(const char *name);

/* Macros, so that the compiler and the analyser see which status comes back. */
#define error_set(err, status, ...) (error_format(err, __VA_ARGS__), status)
#define error_from_errno(err, status, ...) (error_format_errno(err, __VA_ARGS__), status)
/* For a bug of ours, which must fail one job and not the process that others depend on. */
#define error_internal(err, what) error_set(err, UNIQD_E_SYSTEM, "a bug in uniqd: %s", what)

/* Returns from the calling function unless the call succeeds. */
#define TRY(call)                                                                                  \
    do {                                                                                           \
        const uniqd_status tried = (call);                                                         \
        if (tried != UNIQD_OK) return tried;                                                       \
    } while (0)

#ifdef __cplusplus
}
#endif
