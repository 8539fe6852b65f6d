/* Moves fields between their columns and packed records. C and CUDA. */
#pragma once

#include "kernels/backend/pass.h"

/* The size is a constant, and load_aligned() can read each number. */
HOST_DEVICE void copy_numbers(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                              unsigned size, int64_t count) {
    for (int64_t first = 0; first < count; first += LOADS_AHEAD) {
        uint64_t batch[LOADS_AHEAD] = {0};
        UNROLLED for (int i = 0; i < LOADS_AHEAD; i++) {
            if (first + i < count) batch[i] = load_aligned(from + (first + i) * from_stride, size);
        }
        UNROLLED for (int i = 0; i < LOADS_AHEAD; i++) {
            if (first + i < count) store_number(to + (first + i) * to_stride, size, batch[i]);
        }
    }
}

HOST_DEVICE void copy_strided(char *to, int64_t to_stride, const char *from, int64_t from_stride,
                              unsigned size, int64_t count) {
#ifdef __CUDA_ARCH__
    const unsigned number_size = ((uintptr_t)from | from_stride) & (size - 1) ? 0 : size;
#else
    const unsigned number_size = size;
#endif
    if (number_size == 8) copy_numbers(to, to_stride, from, from_stride, 8, count);
    else if (number_size == 4) copy_numbers(to, to_stride, from, from_stride, 4, count);
    else if (number_size == 2) copy_numbers(to, to_stride, from, from_stride, 2, count);
    else if (number_size == 1) copy_numbers(to, to_stride, from, from_stride, 1, count);
    else
        for (int64_t i = 0; i < count; i++)
            copy_element(to + i * to_stride, from + i * from_stride, size);
}

/* A GPU's memset() goes byte by byte. */
HOST_DEVICE void clear_records(char *records, unsigned size, uint64_t count) {
#ifdef __CUDA_ARCH__
    const unsigned unit = unit_of(size);
    for (uint64_t at = 0; at < count * size; at += unit) store_number(records + at, unit, 0);
#else
    memset(records, 0, count * size);
#endif
}

/* From 1 to 56 bits of a column of bits, from that place in the pass. */
HOST_DEVICE uint64_t load_bits(const struct zip_column *column, uint64_t pos, unsigned count) {
    const unsigned skipped = (pos + column->first_bit) % 8;
    const char *from = column->data + (pos + column->first_bit) / 8;
    uint64_t word = 0;
    for (unsigned i = 0; 8 * i < skipped + count; i++) word |= (uint64_t)(uint8_t)from[i] << 8 * i;
    return word >> skipped & ((UINT64_C(1) << count) - 1);
}

enum { BITS_AT_ONCE = 56 };

/* The same for a mask of bool. */
HOST_DEVICE uint64_t load_mask(const struct zip_column *column, uint64_t pos, unsigned count) {
    const char *from = column->data + (int64_t)pos * column->stride;
    uint64_t word = 0;
    unsigned i = 0;
    for (; column->stride == 1 && i + 8 <= count; i += 8) {
        /* Sets the top bit of each byte that is not 0, and the product lines those up. */
        const uint64_t low = UINT64_C(0x7f7f7f7f7f7f7f7f), bytes = load_number(from + i, 8);
        word |= ((((bytes & low) + low) | bytes) & ~low) * UINT64_C(0x2040810204081) >> 56 << i;
    }
    for (; i < count; i++) word |= (uint64_t)(from[i * column->stride] != 0) << i;
    return word;
}

HOST_DEVICE void blank_value(const struct zip_column *flag, char *record) {
    char *const value = record + flag->value_offset;
    const unsigned unit = unit_of(flag->value_size);
    record[flag->offset] = FLAG_MISSING;
    for (unsigned at = 0; at < flag->value_size; at += unit)
        store_number(value + at, unit, flag->is_of_time ? NAT_BITS : 0);
}

/* The records were cleared, so only those that lack the value need a store. */
HOST_DEVICE void zip_flags(const struct zip_column *column, char *records, uint64_t size,
                           uint64_t pos, uint64_t count) {
    for (uint64_t done = 0; done < count; done += BITS_AT_ONCE) {
        const unsigned length = (unsigned)lesser(count - done, BITS_AT_ONCE);
        uint64_t missing =
            column->is_bits ? load_bits(column, pos + done, length) ^ ((UINT64_C(1) << length) - 1)
                            : load_mask(column, pos + done, length);
        for (; missing; missing &= missing - 1)
            blank_value(column, records + (done + LOWEST_BIT(missing)) * size);
    }
}

HOST_DEVICE void unzip_flags(const struct zip_column *column, const char *records, uint64_t size,
                             uint64_t pos, uint64_t count) {
    for (uint64_t i = 0; i < count; i++, records += size)
        column->data[pos + i] =
            (char)(records[column->offset] ||
                   (column->is_of_time &&
                    load_number(records + column->value_offset, 8) == NAT_BITS));
}

HOST_DEVICE void zip_truths(const struct zip_column *column, char *records, uint64_t size,
                            uint64_t pos, uint64_t count) {
    for (uint64_t done = 0; done < count; done += BITS_AT_ONCE) {
        const unsigned length = (unsigned)lesser(count - done, BITS_AT_ONCE);
        const uint64_t truths = load_bits(column, pos + done, length);
        for (unsigned i = 0; i < length; i++)
            records[(done + i) * size + column->offset] = (char)(truths >> i & 1);
    }
}

HOST_DEVICE void move_truths(const struct zip_column *column, char *records, uint64_t size,
                             uint64_t pos, uint64_t count, bool unzips) {
    if (!column->is_flag) zip_truths(column, records, size, pos, count);
    else if (unzips) unzip_flags(column, records, size, pos, count);
    else zip_flags(column, records, size, pos, count);
}

HOST_DEVICE void move_values(const struct zip_column *column, char *records, int64_t size,
                             uint64_t pos, uint64_t count, int step, bool unzips) {
    char *const in_column = column->data + (int64_t)pos * column->stride;
    char *const to = unzips ? in_column : records + column->offset;
    const char *const from = unzips ? records + column->offset : in_column;
    const int64_t to_stride = unzips ? column->stride : size;
    const int64_t from_stride = unzips ? size : column->stride;
    copy_strided(to, step * to_stride, from, step * from_stride, column->size, (int64_t)count);
}

/* So many elements of a PASS_ZIP, from that place in it and a step apart. */
HOST_DEVICE void zip_elements(const struct pass *pass, uint64_t pos, uint64_t count, int step) {
    const uint32_t size = pass->zip.size;
    const uint64_t adjacent = step == 1 ? count : 1;
    char *const records = pass->zip.records + pos * size;
    for (uint64_t i = 0; pass->zip.clears && i < count; i += adjacent)
        clear_records(records + i * step * size, size, adjacent);
    for (unsigned c = 0; c < pass->zip.column_count; c++) {
        const struct zip_column column = pass->zip.columns[c];
        if (column.is_flag || column.is_bits)
            for (uint64_t i = 0; i < count; i += adjacent)
                move_truths(&column, records + i * step * size, size, pos + i * step, adjacent,
                            pass->zip.unzips);
        else move_values(&column, records, size, pos, count, step, pass->zip.unzips);
    }
}
