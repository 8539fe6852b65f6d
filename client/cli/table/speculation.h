/* Speculative parallel parsing. Each thread starts at a line start, which may lie inside a
 * quoted cell. Its columns are kept if the preceding chunk ends exactly there; else it is parsed
 * again. */
#pragma once

#include "client/cli/table/parser.h"

/* The same as parse_until() the end of the text. */
uniqd_status parse_in_parallel(struct row_parser *parser, uniqd_error *err);
