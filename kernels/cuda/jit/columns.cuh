// A program's reader for records whose fields lie in columns. kernel_source() defines SOURCE,
// ALIGNMENT, CONSTANT_COUNT and COPIES as for program.cuh, and:
//   COLUMN_WIDTHS, COLUMN_OFFSETS    struct column_layout, with a byte for each column
//   COLUMN_SPAN                      the elements that a reduction's thread takes from a stripe
#pragma once

#include "kernels/backend/columns.h"
#include "kernels/cuda/jit/program.cuh"

constexpr int width_of(int column) { return COLUMN_WIDTHS >> 8 * column & 0xff; }
constexpr int offset_of(int column) { return COLUMN_OFFSETS >> 8 * column & 0xff; }

template <int Index> struct Column {
    static constexpr int INDEX = Index, WIDTH = width_of(Index), OFFSET = offset_of(Index);
    static constexpr int GROUP = Index / GROUP_COLUMNS, PLACE = Index % GROUP_COLUMNS;
    using T = Element<WIDTH>;
};

// Calls visit(Column<i>{}) for each i in [From, To) that is a column.
template <int From, int To, class Visit> __device__ __forceinline__ void each_column(Visit visit) {
    if constexpr (From < To) {
        if constexpr (width_of(From) != 0) visit(Column<From>{});
        each_column<From + 1, To>(visit);
    }
}

template <int Group, class Visit> __device__ __forceinline__ void each_in_group(Visit visit) {
    each_column<Group * GROUP_COLUMNS, (Group + 1) * GROUP_COLUMNS>(visit);
}

// One record, in registers. A load may span several fields, and finds zeros between them.
template <int Group> struct InColumns {
    uint64_t fields[GROUP_COLUMNS];

    template <class T, int Offset> __device__ T bits() const {
        uint64_t all = 0;
        each_in_group<Group>([&](auto column) {
            using C = decltype(column);
            constexpr int SHIFT = C::OFFSET - Offset;
            if constexpr (SHIFT >= 0 && SHIFT < int(sizeof(T)))
                all |= fields[C::PLACE] << 8 * SHIFT;
            else if constexpr (SHIFT < 0 && -SHIFT < C::WIDTH)
                all |= fields[C::PLACE] >> 8 * -SHIFT;
        });
        return T(all);
    }
};

// What a record is compared with: the other input's, or its predecessor.
using Partner = InColumns<SOURCE == SOURCE_PAIR>;

__device__ inline bool evaluate_inlined(InColumns<0> x, Partner other, const uint64_t *constants) {
    if constexpr (SOURCE == SOURCE_NEIGHBOURS) return passes(other, x, constants);
    else return passes(x, other, constants);
}

__device__ __noinline__ bool evaluate_called(InColumns<0> x, Partner other,
                                             const uint64_t *constants) {
    return evaluate_inlined(x, other, constants);
}

// For a kernel that has so many copies of the call.
template <int Copies>
__device__ inline bool evaluate_columns(InColumns<0> x, Partner other, const uint64_t *constants) {
    if constexpr (COPIES < Copies) return evaluate_called(x, other, constants);
    else return evaluate_inlined(x, other, constants);
}
