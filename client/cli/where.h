/* The text of --where: one comparison of x with a constant, on either side. */
#pragma once

#include "client/cli/constant.h"

/* *out points into text. */
uniqd_status where_parse(const char *text, struct condition *out, uniqd_error *err);
