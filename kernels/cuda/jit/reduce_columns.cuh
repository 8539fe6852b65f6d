// The reduction kernel for a program on columns.
#pragma once

#include "kernels/cuda/jit/columns.cuh"
#include "kernels/cuda/primitives/reduce.cuh"

struct ColumnFlagger {
    static constexpr uint32_t SPAN = COLUMN_SPAN;
    static constexpr bool HAS_FULL_PATH = ALIGNMENT == VECTOR_BYTES;
    const slice &work;
    const slice_columns &columns;
    const uint64_t *constants;

    template <class C> __device__ const typename C::T *start_of(C) const {
        return reinterpret_cast<const typename C::T *>(columns.from[C::INDEX]);
    }

    // A full tile takes one load for each column. Otherwise the last record stands in for any past
    // the end.
    template <bool Full, int Group>
    __device__ void load(uint32_t first, InColumns<Group> (&out)[SPAN]) const {
        const uint32_t last = work.length - 1;
        each_in_group<Group>([&](auto column) {
            using C = decltype(column);
            using Whole = Element<SPAN * C::WIDTH>;
            union {
                Whole whole;
                typename C::T elements[SPAN];
            } loaded;
            if constexpr (Full)
                loaded.whole = __ldg(reinterpret_cast<const Whole *>(start_of(column) + first));
#pragma unroll
            for (uint32_t i = 0; i < SPAN; i++)
                out[i].fields[C::PLACE] =
                    Full ? loaded.elements[i] : __ldg(start_of(column) + min(first + i, last));
        });
    }

    template <bool Full, class Reducer>
    __device__ void masks(uint32_t first, Masks &out, Reducer &) const {
        const uint32_t length = work.length;
        InColumns<0> records[STRIPES][SPAN] = {};
        Partner partners[STRIPES][SPAN] = {};
#pragma unroll
        for (uint32_t s = 0, at = first; s < STRIPES; s++, at += REDUCE_THREADS * SPAN) {
            load<Full>(at, records[s]);
            if constexpr (SOURCE == SOURCE_PAIR) load<Full>(at, partners[s]);
            if constexpr (SOURCE == SOURCE_NEIGHBOURS) {
                const int32_t before =
                    s || at || work.has_previous ? int32_t((Full ? at : min(at, length)) - 1) : 0;
                each_in_group<0>([&](auto column) {
                    partners[s][0].fields[column.PLACE] = __ldg(start_of(column) + before);
                });
            }
        }
#pragma unroll
        for (uint32_t s = 0, at = first; s < STRIPES; s++, at += REDUCE_THREADS * SPAN) {
            uint32_t bits = SOURCE == SOURCE_NEIGHBOURS && !s && !at && !work.has_previous;
#pragma unroll
            for (uint32_t i = 0; i < SPAN; i++) {
                Partner partner = partners[s][i];
                if (SOURCE == SOURCE_NEIGHBOURS && i)
                    memcpy(&partner, &records[s][i - 1], sizeof partner);
                bits |= evaluate_columns<2 * STRIPES * SPAN>(records[s][i], partner, constants)
                        << i;
            }
            const uint32_t count = Full ? SPAN : min(length - min(at, length), SPAN);
            out[s] = (work.predicate.negate ? ~bits : bits) & ((1U << count) - 1);
        }
    }
};

extern "C" __global__ void __launch_bounds__(REDUCE_THREADS, REDUCE_BLOCKS)
    run_program(const __grid_constant__ kernel_params params,
                const __grid_constant__ Constants constants,
                const __grid_constant__ slice_columns columns) {
    reduce<false>(params, [&](const slice &work) {
        return ColumnFlagger{work, columns, constants.values};
    });
}
