// SINK_COUNTS: one read of a slice for several counts.
#include "kernels/cuda/dispatch.cuh"
#include "kernels/cuda/vector_tester.cuh"
#include "kernels/cuda/warp.cuh"

namespace {

// Spares the mask, which a whole vector does not need. The range has no flip.
template <int Width> __device__ uint32_t count_in_range(Vector<Width> keys, const range &range) {
    uint32_t count = 0;
    if constexpr (Width < 4) {
        using P = Packed<Width>;
#pragma unroll
        for (int i = 0; i < 4; i++) count |= (P::in_range(keys.words[i], range) & P::TOP) >> i;
        return __popc(count);
    } else {
#pragma unroll
        for (const auto key : keys.elements) count += Single<Width>::in_range(key, range);
        return count;
    }
}

template <int Width>
__global__ void __launch_bounds__(SCAN_THREADS, 4)
    count_together(const __grid_constant__ launch job, const __grid_constant__ company all) {
    constexpr uint32_t ROW = SCAN_THREADS * PER_VECTOR<Width>, TILE = ROWS * ROW;
    const uint32_t length = job.slice.length;
    __shared__ uint32_t of_block[MAX_COMPANY];
    if (threadIdx.x < MAX_COMPANY) of_block[threadIdx.x] = 0;
    __syncthreads();

    uint32_t counts[MAX_COMPANY] = {}, tile = blockIdx.x * TILE;
    Vector<Width> rows[ROWS];
    for (; tile + TILE <= length; tile += gridDim.x * TILE) {
        load_rows<Width, true>(job.slice.a, tile + threadIdx.x * PER_VECTOR<Width>, length, rows);
#pragma unroll
        for (auto &row : rows) row = keys_of(row, job.slice.test.range.flip);
#pragma unroll
        for (uint32_t i = 0; i < MAX_COMPANY; i++) {
            if (i >= all.size) break;
#pragma unroll
            for (const auto row : rows)
                counts[i] += count_in_range(row, {0, all.ranges[i].low, all.ranges[i].span});
        }
    }
#pragma unroll
    for (uint32_t i = 0; i < MAX_COMPANY; i++) {
        const uint32_t count = warp_sum(counts[i]);
        if (lane_id() == 0 && count) atomicAdd(&of_block[i], count);
    }
    if (tile < length) {
        const uint32_t first = tile + threadIdx.x * PER_VECTOR<Width>;
        load_rows<Width, false>(job.slice.a, first, length, rows);
        for (uint32_t i = 0; i < all.size; i++) {
            uint32_t masks[ROWS];
#pragma unroll
            for (int row = 0; row < ROWS; row++)
                masks[row] = in_range(rows[row], all.ranges[i]) &
                             mask_before<Width>(first + row * ROW, length);
            const uint32_t count = warp_sum(count_bits(masks));
            if (lane_id() == 0) atomicAdd(&of_block[i], count);
        }
    }
    __syncthreads();

    uint32_t *const totals = job.meeting->company_counts;
    if (threadIdx.x < all.size) atomicAdd(&totals[threadIdx.x], of_block[threadIdx.x]);
    __syncthreads();
    if (threadIdx.x != 0) return;
    arrive(job, 0, 0, [&](uint32_t, uint32_t) {
#pragma unroll
        for (uint32_t i = 0; i < MAX_COMPANY; i++) counts[i] = atomicExch(&totals[i], 0);
#pragma unroll
        for (uint32_t i = 0; i < MAX_COMPANY; i++) job.answer[1 + i] = counts[i];
        __threadfence_system();
    });
}

} // namespace

const void *counts_kernel(unsigned width) {
    return for_width(width, [](auto known) {
        return reinterpret_cast<const void *>(count_together<decltype(known)::value>);
    });
}
