/* How a group writes outputs for a list of flagged elements. */
#pragma once

#include "kernels/backend/host_device.h"
#include "kernels/backend/slice.h"

enum { CHUNK_WORDS = 32, CHUNK_ELEMENTS = 64 * CHUNK_WORDS };

/* A chunk of elements that a group works through together: a warp, or one CPU thread. */
struct flagged_chunk {
    uint64_t start;
    unsigned length;
    const uint16_t *positions; /* of its flags, from its start; PASS_PACK has every position */
    unsigned count;
    unsigned group_rank, group_size; /* this one takes every group_size-th item */
};

// NOLINTBEGIN(bugprone-macro-parentheses): i is being declared
#define FOR_MY_SHARE(i, chunk, end)                                                                \
    for (unsigned i = (chunk)->group_rank; (i) < (end); (i) += (chunk)->group_size)
// NOLINTEND(bugprone-macro-parentheses)

HOST_DEVICE void put_number(const struct writer *to, uint64_t pos, uint64_t number) {
    if (pos >= to->capacity) return;
    if (to->size == 8) AT(uint64_t, to->data + 8 * pos) = number;
    else if (to->size == 4) AT(uint32_t, to->data + 4 * pos) = (uint32_t)number;
    else AT(uint8_t, to->data + pos) = (uint8_t)number;
}

HOST_DEVICE const char *element_of(const struct reader *from, uint64_t pos) {
    return from->data + (int64_t)pos * from->stride;
}

HOST_DEVICE unsigned fitting_count(const struct writer *to, uint64_t pos, unsigned count) {
    return pos < to->capacity ? (unsigned)lesser(to->capacity - pos, count) : 0;
}

/* Stores value(i), a T, for each of this member's share of the first `end` items. */
#define STORE_EACH(T, out, end, value)                                                             \
    for (unsigned first = chunk->group_rank; first < (end);                                        \
         first += LOADS_AHEAD * chunk->group_size) {                                               \
        T batch[LOADS_AHEAD] = {0};                                                                \
        UNROLLED for (unsigned n = 0, i = first; n < LOADS_AHEAD;                                  \
                      n++, i += chunk->group_size) if (i < (end)) batch[n] = (T)(value);           \
        UNROLLED for (unsigned n = 0, i = first; n < LOADS_AHEAD;                                  \
                      n++, i += chunk->group_size) if (i < (end))                                  \
            AT(T, (out) + (size_t)i * sizeof(T)) = batch[n];                                       \
    }

#define STORE_NUMBERS(to, pos, end, value)                                                         \
    if ((to).size == 4) {                                                                          \
        ROLLED FOR_MY_SHARE(i, chunk, end) AT(uint32_t, (to).data + 4 * ((pos) + i)) =             \
            (uint32_t)(value);                                                                     \
    } else {                                                                                       \
        ROLLED FOR_MY_SHARE(i, chunk, end) AT(uint64_t, (to).data + 8 * ((pos) + i)) = (value);    \
    }

/* Dividing by a few units is a multiplication: exact, as there are under 2^32 / units of them. */
#define MOVE_IN_UNITS_OF(T)                                                                        \
    if (size == sizeof(T) && stride == size) {                                                     \
        STORE_EACH(T, out, count, AT(const T, in + chunk->positions[i] * sizeof(T)))               \
    } else {                                                                                       \
        const unsigned units = size / sizeof(T);                                                   \
        const uint64_t by_units = (uint64_t)(UINT32_MAX / units) + 1;                              \
        STORE_EACH(T, out, count *units,                                                           \
                   AT(const T, in + chunk->positions[i * by_units >> 32] * stride +                \
                                   (i - (unsigned)(i * by_units >> 32) * units) * sizeof(T)))      \
    }

/* The reader starts at the element with the index `origin`. Elements move in the widest unit that
 * keeps every access aligned. */
HOST_DEVICE void move_elements(const struct flagged_chunk *chunk, const struct reader *from,
                               uint64_t origin, const struct writer *to, uint64_t pos) {
    const unsigned count = fitting_count(to, pos, chunk->count), size = to->size;
    if (!count) return;
    const int64_t stride = from->stride;
    const char *in = element_of(from, chunk->start - origin);
    char *out = to->data + pos * size;
    const uint64_t addresses = (uintptr_t)in | (uintptr_t)out | (uint64_t)stride | size;
    if (addresses % 8 == 0) {
        MOVE_IN_UNITS_OF(uint64_t)
    } else if (addresses % 4 == 0) {
        MOVE_IN_UNITS_OF(uint32_t)
    } else if (addresses % 2 == 0) {
        MOVE_IN_UNITS_OF(uint16_t)
    } else {
        MOVE_IN_UNITS_OF(uint8_t)
    }
}

/* The lengths of the runs that start at each flag but the last, if every head is flagged. */
HOST_DEVICE void store_gaps(const struct flagged_chunk *chunk, struct writer to, uint64_t pos) {
    const unsigned count = fitting_count(&to, pos, chunk->count - 1);
    STORE_NUMBERS(to, pos, count, (unsigned)((chunk->positions + 1)[i] - chunk->positions[i]))
}

/* The flags' indices, in a row that has them all. */
HOST_DEVICE void store_indices(const struct flagged_chunk *chunk, uint64_t row_start,
                               struct writer to, uint64_t pos) {
    const unsigned count = fitting_count(&to, pos, chunk->count);
    STORE_NUMBERS(to, pos, count, chunk->start - row_start + chunk->positions[i])
}

/* When a compaction's slice is done: the run that is still open, and the end of the last row.
 * `last` is the index in the job of the last element kept so far. */
HOST_DEVICE void finish_aux(const struct slice *slice, uint64_t count, uint64_t last) {
    const struct aux_outputs *aux = &slice->aux;
    const uint64_t kept = aux->kept_before + count;
    put_number(&aux->counts, kept - 1, aux->start + slice->length - last);
    if (!aux->row_length) return;
    const uint32_t rows = rows_before(aux, (int64_t)slice->length);
    if (start_of_row(aux, rows) == (int64_t)slice->length)
        put_number(&aux->offsets, aux->first_row + rows, kept);
}
