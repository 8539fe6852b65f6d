/* By how much the marked records of two arrays differ. */
#pragma once

#include "kernels/passes/emit.h"
#include "kernels/passes/weigh.h"

EVERYWHERE void weigh_record(const struct pass *pass, uint64_t index, struct errors *errors) {
    const char *a = element_of(&pass->errors.a, index - pass->start);
    const char *b = element_of(&pass->errors.b, index - pass->start);
    bool has_nan = false;
    for (unsigned i = 0; i < pass->errors.member_count; i++) {
        const struct member of_a = pass->errors.a_members[i], of_b = pass->errors.b_members[i];
        has_nan |= weigh_pair(load_exact(a + of_a.offset, of_a.type),
                              load_exact(b + of_b.offset, of_b.type), index, errors);
    }
    errors->nans += has_nan;
}

EVERYWHERE void weigh_chunk(const struct pass *pass, const struct marked_chunk *chunk,
                            struct errors *errors) {
    FOR_MY_SHARE(i, chunk, chunk->count)
    weigh_record(pass, chunk->start + chunk->places[i], errors);
}
