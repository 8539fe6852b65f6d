/* Type inference: choosing a column's type from the traits of all its cells. */
#pragma once

#include <uniqd/types.h>

#include "client/cli/table/value.h"

/* What is known of a column apart from its cells. */
struct type_hints {
    uniqd_type type; /* from --dtype */
    char decimal;    /* from --decimal */
    const char *date_format;
    char separator; /* its first byte */
};

/* The type that cells are converted to. */
struct column_type {
    uniqd_type type;
    enum resolution unit;
    struct spelling spelling;

    /* What keeps the cells from being numbers or dates, in words that follow an example of the
     * trait; else NULL. The type is then text, unless --dtype gave another. */
    const char *obstacle;
    enum trait trait;
};

struct column_type infer_type(uint32_t traits, const struct type_hints *hints);

/* Whether no further cell could make it anything but text. */
bool is_text_for_good(uint32_t traits, const struct type_hints *hints);

/* Whether both give the same elements. */
bool types_agree(const struct column_type *a, const struct column_type *b);
