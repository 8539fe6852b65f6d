#include "client/cli/where.h"

#include <string.h>

#include "proto/base.h"
#include "proto/error.h"

/* A longer sign comes before the one that it starts with. */
static const struct sign {
    const char *text;
    uniqd_comparison as_written, mirrored;
} signs[] = {
    {"==", UNIQD_EQ, UNIQD_EQ}, {"!=", UNIQD_NE, UNIQD_NE}, {"<=", UNIQD_LE, UNIQD_GE},
    {">=", UNIQD_GE, UNIQD_LE}, {"<", UNIQD_LT, UNIQD_GT},  {">", UNIQD_GT, UNIQD_LT},
};

static const char *after_space(const char *text) { return text + strspn(text, " \t\r\n"); }

static const struct sign *sign_at(const char *text) {
    for (size_t i = 0; i < COUNT_OF(signs); i++)
        if (strncmp(text, signs[i].text, strlen(signs[i].text)) == 0) return &signs[i];
    return NULL;
}

static uniqd_status expected(const char *what, const char *at, uniqd_error *err) {
    return error_set(err, UNIQD_E_INVALID,
                     "--where takes one comparison of x with a constant, such as 'x > 0.75': "
                     "expected %s at %s%.40s%s",
                     what, *at ? "'" : "the end", at, *at ? "'" : "");
}

static const char *x_end(const char *text) { return *text == 'x' ? text + 1 : NULL; }

uniqd_status where_parse(const char *text, struct condition *out, uniqd_error *err) {
    const char *left = after_space(text);
    const bool x_first = x_end(left);
    const char *end = x_first ? x_end(left) : constant_end(left);
    if (!end) return expected("x or a number", left, err);

    const struct sign *sign = sign_at(after_space(end));
    if (!sign) return expected("one of == != < <= > >=", after_space(end), err);

    const char *right = after_space(after_space(end) + strlen(sign->text));
    end = x_first ? constant_end(right) : x_end(right);
    if (!end) return expected(x_first ? "a number" : "x", right, err);
    if (*after_space(end)) return expected("nothing more", after_space(end), err);

    *out = x_first ? (struct condition){sign->as_written, right}
                   : (struct condition){sign->mirrored, left};
    return UNIQD_OK;
}
