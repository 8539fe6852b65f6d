/* By how much the flagged records of two arrays differ. */
#pragma once

#include "kernels/passes/emit.h"
#include "kernels/passes/error_stats.h"

HOST_DEVICE void add_record_errors(const struct pass *pass, uint64_t index,
                                   struct error_stats *errors) {
    const char *a = element_of(&pass->errors.a, index - pass->start);
    const char *b = element_of(&pass->errors.b, index - pass->start);
    bool has_nan = false;
    for (unsigned i = 0; i < pass->errors.member_count; i++) {
        const struct member of_a = pass->errors.a_members[i], of_b = pass->errors.b_members[i];
        has_nan |= add_error(load_exact(a + of_a.offset, of_a.type),
                             load_exact(b + of_b.offset, of_b.type), index, errors);
    }
    errors->nans += has_nan;
}

HOST_DEVICE void add_chunk_errors(const struct pass *pass, const struct flagged_chunk *chunk,
                                  struct error_stats *errors) {
    FOR_MY_SHARE(i, chunk, chunk->count)
    add_record_errors(pass, chunk->start + chunk->positions[i], errors);
}
