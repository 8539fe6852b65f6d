/* Checking that text is UTF-8 and holds no NUL. */
#pragma once

#include "client/files/util/cell.h"
#include "proto/util/unicode.h"

bool is_ascii(struct cell text);
bool is_utf8(struct cell text);

/* The first byte that is not UTF-8 or is NUL; NULL if there is none. */
const char *find_bad_byte(struct cell cell);
/* Refuses a part of a text that has one. */
uniqd_status check_utf8(struct cell text, struct cell part, uniqd_error *err);
