// The stream compaction kernel for a program on columns.
#pragma once

#include "kernels/cuda/jit/columns.cuh"
#include "kernels/cuda/primitives/compact.cuh"

// The vectors that the columns before that one take, with so many records. Each has one to spare,
// for its misalignment and its halo together.
constexpr uint32_t vectors_before(int column, uint32_t records) {
    uint32_t vectors = 0;
    for (int i = 0; i < column; i++)
        if (width_of(i)) vectors += 1 + records * width_of(i) / VECTOR_BYTES;
    return vectors;
}

// A multiple of VECTOR_BYTES, so that a column is misaligned alike in every segment.
constexpr uint32_t records_that_fit() {
    uint32_t records = 32 * WARP;
    while (vectors_before(SLICE_COLUMNS, records) > SEGMENT_VECTORS) records -= VECTOR_BYTES;
    return records;
}

// A warp's segment holds its records' part of each column, the carry's too, so any may be in place.
// Bit r of a lane's first mask flags its record in round r.
struct ColumnInput {
    static constexpr source SOURCE = source(::SOURCE);
    static constexpr uint32_t PER_WARP = records_that_fit(), ROUNDS = (PER_WARP + WARP - 1) / WARP;
    static constexpr uint32_t VECTORS = vectors_before(SLICE_COLUMNS, PER_WARP);
    // With no run lengths a tile's state is half as large, so there is room for twice MAX_TILES.
    static_assert(2 * (VECTORS - vectors_before(SLICE_COLUMNS, 0)) * VECTOR_BYTES >
                  SEGMENT_VECTORS * VECTOR_BYTES - SEGMENT_PAD_BYTES);

    const slice &work;
    const slice_columns &columns;
    const uint64_t *constants;
    const uint32_t warp = uniform_warp_id();
    const uint32_t per_tile = blockDim.x / WARP * PER_WARP;
    const uint32_t tile_count = (uint32_t(work.length) + per_tile - 1) / per_tile;

    __device__ uint32_t start_of(uint32_t tile) const { return tile * per_tile + warp * PER_WARP; }
    __device__ uint32_t left_from(uint32_t start) const {
        return uint32_t(work.length) - min(start, uint32_t(work.length));
    }

    // The bytes before a column's first element in its part of a segment: 0 to 15 or, where the
    // predecessor needs room, 1 to 16.
    template <class C> __device__ uint32_t lead_of(C) const {
        constexpr uint32_t HALO = SOURCE == SOURCE_NEIGHBOURS && C::GROUP == 0;
        return (uint32_t(uintptr_t(columns.from[C::INDEX])) - HALO) % VECTOR_BYTES + HALO;
    }

    // This lane's element in that round. Past the last record, it has the last.
    template <class C>
    __device__ const typename C::T *element_in(const uint4 *segment, C column,
                                               uint32_t round) const {
        constexpr uint32_t AT = vectors_before(C::INDEX, PER_WARP);
        const uint32_t wanted = round * WARP + lane_id();
        return reinterpret_cast<const typename C::T *>(
                   reinterpret_cast<const char *>(segment + AT) + lead_of(column)) +
               ((round + 1) * WARP <= PER_WARP ? wanted : min(wanted, PER_WARP - 1));
    }

    template <class Copy>
    __device__ void start_load(Copy &copy, uint32_t tile, uint4 *segment) const {
        const uint32_t start = start_of(tile), left = left_from(start);
        each_column<0, SLICE_COLUMNS>([&](auto column) {
            using C = decltype(column);
            constexpr uint32_t AT = vectors_before(C::INDEX, PER_WARP);
            constexpr bool IS_LAST = vectors_before(C::INDEX + 1, PER_WARP) == VECTORS;
            // A vector that would hold only a predecessor is left out if there is none.
            const uint32_t skipped =
                start || work.has_previous ? 0 : lead_of(column) / VECTOR_BYTES;
            const uint32_t lead = lead_of(column) - skipped * VECTOR_BYTES;
            const uint32_t bytes = left ? lead + min(left, PER_WARP) * C::WIDTH : 0;
            const char *from = columns.from[C::INDEX] + start * C::WIDTH - lead;
            start_copy<C::INDEX == 0, IS_LAST>(
                copy, segment + AT + skipped, reinterpret_cast<const uint4 *>(from),
                (bytes + VECTOR_BYTES - 1) / VECTOR_BYTES, lead + left * C::WIDTH);
        });
    }

    __device__ void flag(uint32_t tile, const uint4 *segment, Masks &masks) const {
        const uint32_t start = start_of(tile);
        uint32_t bits = SOURCE == SOURCE_NEIGHBOURS && start + lane_id() == 0 && !work.has_previous;
#pragma unroll
        for (uint32_t round = 0; round < ROUNDS; round++) {
            InColumns<0> record{}, before{};
            each_in_group<0>([&](auto column) {
                const auto *element = element_in(segment, column, round);
                record.fields[column.PLACE] = *element;
                if constexpr (SOURCE == SOURCE_NEIGHBOURS)
                    before.fields[column.PLACE] = element[-1];
            });
            bits |= uint32_t(evaluate_columns<ROUNDS>(record, before, constants)) << round;
        }
        const uint32_t my_rounds = (min(left_from(start), PER_WARP) + WARP - 1 - lane_id()) / WARP;
        masks[0] =
            (work.predicate.negate ? ~bits : bits) & uint32_t((uint64_t{1} << my_rounds) - 1);
    }

    // Writes the flagged records from that output offset on. A round's stores are adjacent.
    __device__ void write(uint32_t, const uint4 *segment, const Masks &masks, uint32_t offset,
                          uint32_t) const {
#pragma unroll
        for (uint32_t round = 0; round < ROUNDS; round++) {
            const bool is_kept = masks[0] >> round & 1;
            const uint32_t kept = __ballot_sync(FULL_WARP, is_kept);
            const uint32_t rank = offset + __popc(kept & ((1U << lane_id()) - 1));
            each_column<0, SLICE_COLUMNS>([&](auto column) {
                using C = decltype(column);
                const auto element = *element_in(segment, column, round);
                if (is_kept && rank < uint32_t(columns.capacities[C::GROUP]))
                    reinterpret_cast<typename C::T *>(columns.to[C::INDEX])[rank] = element;
            });
            offset += __popc(kept);
        }
    }
};

extern "C" __global__ void __launch_bounds__(COMPACT_MAX_THREADS)
    run_program(const __grid_constant__ kernel_params params,
                const __grid_constant__ Constants constants,
                const __grid_constant__ slice_columns columns) {
    compact<0>(params, ColumnInput{params.slice, columns, constants.values});
}
