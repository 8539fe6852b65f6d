/* Making two arrays comparable: pairing their fields, and giving each pair one kind and unit. */
#pragma once

#include "client/cli/output/invocation.h"

/* Pairs the fields of A and B, by reordering B's, and types tables' columns together. */
uniqd_status operands_pair(struct invocation *call, uniqd_error *err);

/* For paired ones. Refuses fields of two kinds, and converts times. */
uniqd_status operands_unify(struct invocation *call, uniqd_error *err);

/* "numbers", "text", "datetimes" and so on: only fields of one kind can be compared. */
const char *field_kind_name(const struct field *field);
