/* Moves fields between their columns and packed records. C and CUDA. */
#pragma once

#include "kernels/backend/pass.h"

/* With a size that is a constant, this is a load and a store. */
HOST_DEVICE void copy_strided(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                              unsigned size, uint64_t count) {
    for (int64_t i = 0; i < (int64_t)count; i++)
        copy_element(to + i * to_stride, from + i * from_stride, size);
}

/* So many elements of a PASS_ZIP, from that place in it. */
HOST_DEVICE void zip_elements(const struct pass *pass, uint64_t pos, uint64_t count) {
    const int64_t size = pass->zip.size;
    char *const records = pass->zip.records + (int64_t)pos * size;
    if (pass->zip.clears) memset(records, 0, count * pass->zip.size);
    for (unsigned i = 0; i < pass->zip.column_count; i++) {
        const struct zip_column column = pass->zip.columns[i];
        const bool unzips = pass->zip.unzips;
        char *const in_column = column.data + (int64_t)pos * column.stride;
        char *const to = unzips ? in_column : records + column.offset;
        const char *const from = unzips ? records + column.offset : in_column;
        const int64_t to_stride = unzips ? column.stride : size;
        const int64_t from_stride = unzips ? size : column.stride;
        if (column.size == 8) copy_strided(to, to_stride, from, from_stride, 8, count);
        else if (column.size == 4) copy_strided(to, to_stride, from, from_stride, 4, count);
        else copy_strided(to, to_stride, from, from_stride, column.size, count);
    }
}
