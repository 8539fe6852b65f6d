/* The parallel parser. Threads take chunks of the text in order, and scan each from its first line
 * end, which may lie within quotes. Then they take turns: a chunk that does not start where the
 * one before ended is scanned again, and each learns where its rows go. A late chunk goes to
 * whichever thread has scanned it first. */
#pragma once

#include "client/cli/table/builder.h"

/* Completes each builder's column, and counts the odd rows of the whole table. */
uniqd_status parse_columns(const struct dialect *dialect, struct column_builder **builders,
                           unsigned count, struct odd_rows odd[ODDITIES], uniqd_error *err);
