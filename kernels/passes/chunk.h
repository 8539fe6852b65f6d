/* How a crew writes outputs for a list of marked elements. */
#pragma once

#include "kernels/everywhere.h"
#include "kernels/slice.h"

enum { CHUNK_WORDS = 32, CHUNK_ELEMENTS = 64 * CHUNK_WORDS };

/* A stretch of elements that a crew works through together: a warp, or one CPU thread. */
struct marked_chunk {
    uint64_t start;
    unsigned length;
    const uint16_t *places; /* of its marks, from its start; PASS_PACK has every place */
    unsigned count;
    unsigned member, crew; /* this one takes every crew-th item, from member on */
};

// NOLINTBEGIN(bugprone-macro-parentheses): i is being declared
#define FOR_MY_SHARE(i, chunk, end)                                                                \
    for (unsigned i = (chunk)->member; (i) < (end); (i) += (chunk)->crew)
// NOLINTEND(bugprone-macro-parentheses)

EVERYWHERE void put_number(const struct writer *to, uint64_t place, uint64_t number) {
    if (place >= to->room) return;
    if (to->size == 8) AT(uint64_t, to->data + 8 * place) = number;
    else if (to->size == 4) AT(uint32_t, to->data + 4 * place) = (uint32_t)number;
    else AT(uint8_t, to->data + place) = (uint8_t)number;
}

EVERYWHERE const char *element_of(const struct reader *from, uint64_t place) {
    return from->data + (int64_t)place * from->stride;
}

EVERYWHERE unsigned room_for(const struct writer *to, uint64_t place, unsigned count) {
    return place < to->room ? (unsigned)lesser(to->room - place, count) : 0;
}

/* Stores value(i), a T, for each of this member's share of the first `end` items. */
#define STORE_EACH(T, out, end, value)                                                             \
    for (unsigned first = chunk->member; first < (end); first += LOADS_AHEAD * chunk->crew) {      \
        T batch[LOADS_AHEAD] = {0};                                                                \
        UNROLLED for (unsigned n = 0, i = first; n < LOADS_AHEAD;                                  \
                      n++, i += chunk->crew) if (i < (end)) batch[n] = (T)(value);                 \
        UNROLLED for (unsigned n = 0, i = first; n < LOADS_AHEAD;                                  \
                      n++, i += chunk->crew) if (i < (end)) AT(T, (out) + (size_t)i * sizeof(T)) = \
            batch[n];                                                                              \
    }

#define STORE_NUMBERS(to, place, end, value)                                                       \
    if ((to).size == 4) {                                                                          \
        ROLLED FOR_MY_SHARE(i, chunk, end) AT(uint32_t, (to).data + 4 * ((place) + i)) =           \
            (uint32_t)(value);                                                                     \
    } else {                                                                                       \
        ROLLED FOR_MY_SHARE(i, chunk, end) AT(uint64_t, (to).data + 8 * ((place) + i)) = (value);  \
    }

/* Dividing by a few units is a multiplication: exact, as there are under 2^32 / units of them. */
#define MOVE_IN_UNITS_OF(T)                                                                        \
    if (size == sizeof(T) && stride == size) {                                                     \
        STORE_EACH(T, out, count, AT(const T, in + chunk->places[i] * sizeof(T)))                  \
    } else {                                                                                       \
        const unsigned units = size / sizeof(T);                                                   \
        const uint64_t by_units = (uint64_t)(UINT32_MAX / units) + 1;                              \
        STORE_EACH(T, out, count *units,                                                           \
                   AT(const T, in + chunk->places[i * by_units >> 32] * stride +                   \
                                   (i - (unsigned)(i * by_units >> 32) * units) * sizeof(T)))      \
    }

/* The reader starts at the element with the index `origin`. Elements move in the widest unit that
 * keeps every access aligned. */
EVERYWHERE void move_elements(const struct marked_chunk *chunk, const struct reader *from,
                              uint64_t origin, const struct writer *to, uint64_t place) {
    const unsigned count = room_for(to, place, chunk->count), size = to->size;
    if (!count) return;
    const int64_t stride = from->stride;
    const char *in = element_of(from, chunk->start - origin);
    char *out = to->data + place * size;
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

/* The lengths of the runs that start at each mark but the last, if every head is marked. */
EVERYWHERE void store_gaps(const struct marked_chunk *chunk, struct writer to, uint64_t place) {
    const unsigned count = room_for(&to, place, chunk->count - 1);
    STORE_NUMBERS(to, place, count, (unsigned)((chunk->places + 1)[i] - chunk->places[i]))
}

/* The marks' indices, in a row that has them all. */
EVERYWHERE void store_indices(const struct marked_chunk *chunk, uint64_t row_start,
                              struct writer to, uint64_t place) {
    const unsigned count = room_for(&to, place, chunk->count);
    STORE_NUMBERS(to, place, count, chunk->start - row_start + chunk->places[i])
}

/* When a gather's slice is done: the run that is still open, and the end of the last row. `last` is
 * the index in the job of the last element kept so far. */
EVERYWHERE void close_extras(const struct slice *slice, uint64_t count, uint64_t last) {
    const struct extras *more = &slice->extras;
    const uint64_t kept = more->kept_before + count;
    put_number(&more->counts, kept - 1, more->start + slice->length - last);
    if (!more->row_length) return;
    const uint32_t rows = rows_before(more, (int64_t)slice->length);
    if (start_of_row(more, rows) == (int64_t)slice->length)
        put_number(&more->offsets, more->first_row + rows, kept);
}
