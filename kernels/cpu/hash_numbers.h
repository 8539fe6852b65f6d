/* Keys that are one plain number each, which need none of the general code. */
#pragma once

#include "kernels/passes/hash_items.h"

enum { PROBE_BATCH = 256 };

HOST_DEVICE uint64_t value_in(const struct reader *from, const struct key_field *field,
                              uint64_t index, unsigned width) {
    return ordinal_of(field, load_aligned(element_of(from, index), width));
}

/* What hash_key() gives for the number with this ordinal. */
static inline uint64_t hash_of_value(const struct hash_table *table, uint64_t value) {
    return hash_of_terms(table, hash_term(table, value, 0));
}

/* For up to PROBE_BATCH probes of a probing_width() of 4 or 8: sets the bytes of those that are in
 * the set, among zeros. */
void find_numbers(const struct hash_pass *pass, uint64_t at, unsigned count, uint8_t *found);
