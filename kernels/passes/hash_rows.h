/* Writing the keys that are kept, if they are long or are rows. C and CUDA. */
#pragma once

#include "kernels/passes/hash_reading.h"

/* One lane's share of a copy: a unit from the start, and then one for each step. Gives where its
 * next would be. */
HOST_DEVICE uint64_t copy_share(char *to, const char *from, uint64_t bytes, unsigned unit,
                                unsigned lane_count) {
#ifdef __CUDA_ARCH__
    const unsigned step = unit * lane_count;
    uint64_t done = 0;
    /* A batch's loads are all issued before its first store. */
    enum { BATCH = 4 };
    const bool is_aligned = !(((uintptr_t)to | (uintptr_t)from) & (unit - 1));
    ROLLED for (; is_aligned && done + (BATCH - 1) * step < bytes; done += BATCH * step) {
        uint64_t batch[BATCH];
        UNROLLED for (unsigned i = 0; i < BATCH; i++) batch[i] =
            load_aligned(from + done + i * step, unit);
        UNROLLED for (unsigned i = 0; i < BATCH; i++)
            store_number(to + done + i * step, unit, batch[i]);
    }
    ROLLED for (; done < bytes; done += step)
        store_number(to + done, unit, load_number(from + done, unit));
    return done;
#else
    memcpy(to, from, bytes);
    return bytes;
#endif
}

/* Where the list's rows lie in the output. */
HOST_DEVICE struct rows kept_rows(const struct hash_pass *pass, uint64_t count) {
    const struct rows rows = {count, pass->keys.rows.length, pass->kept_starts};
    return rows;
}

HOST_DEVICE void write_offset(const struct hash_pass *pass, const struct rows *kept,
                              uint64_t edge) {
    if (edge <= kept->count)
        put_number(&pass->output_offsets, edge - pass->start, row_start(kept, edge));
}

/* The output's elements from start to end, whichever rows they are of, so that the work is even.
 * Both are multiples of 8, unless the pass ends there. */
HOST_DEVICE void copy_rows(const struct hash_pass *pass, const uint32_t *firsts,
                           const struct rows *kept, uint64_t start, uint64_t end,
                           struct key_access access) {
    const uint32_t size = pass->output.size;
    const unsigned unit = unit_of(kept->starts ? size : (unsigned)(kept->length * size % 8 + 8));
    struct row_cursor row = {0, 0, 0};
    end = lesser(end, lesser(row_start(kept, kept->count), pass->start + pass->output.capacity));
    ROLLED for (uint64_t at = start * size + access.lane * unit; at < end * size;) {
        const uint64_t index = size == 1 ? at : at / size;
        row_seek(kept, &row, index);
        const struct key_view key = key_at(&pass->keys, firsts[row.row], access);
        /* Keys that change can be listed twice, and so overflow the sum of their lengths. */
        if (index - row.start >= key.length || row.end - row.start != key.length) return;
        at += copy_share(pass->output.data + (at - pass->start * size),
                         key.data + (at - row.start * size), lesser(row.end, end) * size - at, unit,
                         access.lane_count);
    }
}
