// The sinks that need no order: count, first, mark and weigh. Blocks stride over the slice's tiles.
#pragma once

#include "kernels/cuda/warp.cuh"

// Lanes with fewer than 8 bits each join them into bytes.
template <uint32_t Span>
__device__ inline void store_mask(void *marks, uint32_t first, uint32_t mask) {
#pragma unroll
    for (uint32_t lanes = 1; lanes * Span < 8; lanes *= 2)
        mask |= __shfl_down_sync(WHOLE_WARP, mask, lanes) << lanes * Span;
    if (first % 8 || !mask) return;
    if (Span == 16) static_cast<uint16_t *>(marks)[first / 16] = mask;
    else static_cast<uint8_t *>(marks)[first / 8] = mask;
}

// The complement of the lowest index in a thread's masks; 0 with none.
template <uint32_t Span>
__device__ inline uint32_t first_hit(uint32_t first, const uint32_t (&masks)[ROWS]) {
    uint32_t hit = 0;
#pragma unroll
    for (int row = ROWS - 1; row >= 0; row--)
        if (masks[row]) hit = ~(first + row * SCAN_THREADS * Span + __ffs(masks[row]) - 1);
    return hit;
}

// For the sinks other than SINK_ERRORS; see weigher.cuh.
struct NoWeigher {
    static constexpr bool WEIGHS = false;
    template <class Rows>
    __device__ void see(const Rows &, const Rows &, const uint32_t (&)[ROWS]) const {}
};

// A Tester has SPAN, the elements that a mask covers, and masks<Whole>(first, out, weigher), which
// fills out[row] for the elements from first + row * SCAN_THREADS * SPAN on, and may let the
// weigher see them. Whole says that all of those exist; without it, bits past the slice's end are
// 0. TELLS_WHOLE says whether that is worth a second copy of the code.
template <class Tester, class Weigher = NoWeigher>
__device__ inline void scan(const launch &job, const Tester &tester, Weigher weigher = {}) {
    constexpr uint32_t ROW = SCAN_THREADS * Tester::SPAN, TILE = ROWS * ROW;
    const uint32_t length = job.slice.length;
    const bool searches = !Weigher::WEIGHS && job.slice.sink == SINK_FIRST;
    const volatile uint32_t &best_hit = job.meeting->best_hit;

    __shared__ uint32_t block_count, block_hit;
    if (threadIdx.x == 0) block_count = block_hit = 0;
    __syncthreads();

    uint32_t count = 0, hit = 0;
    for (uint32_t tile = blockIdx.x * TILE; tile < length; tile += gridDim.x * TILE) {
        const uint32_t first = tile + threadIdx.x * Tester::SPAN;
        uint32_t masks[ROWS];
        if (Tester::TELLS_WHOLE && length - tile >= TILE)
            tester.template masks<true>(first, masks, weigher);
        else tester.template masks<false>(first, masks, weigher);

        if (searches) {
            hit = first_hit<Tester::SPAN>(first, masks);
            // One thread asks for the block: all would queue at the same line of the cache.
            const bool is_beaten = threadIdx.x == 0 && ~best_hit < tile + gridDim.x * TILE;
            if (__syncthreads_or(hit || is_beaten)) break;
            continue;
        }
        count += count_bits(masks);
        if constexpr (Weigher::WEIGHS) {
            if (!hit) hit = first_hit<Tester::SPAN>(first, masks);
            weigher.template take<Tester::SPAN>(first, masks);
        }
        if (!stores_flags(&job.slice)) continue;
#pragma unroll
        for (int row = 0; row < ROWS; row++)
            store_mask<Tester::SPAN>(job.slice.out, first + row * ROW, masks[row]);
    }

    if (hit) atomicMax(&block_hit, hit);
    count = warp_sum(count);
    if (lane_id() == 0 && count) atomicAdd(&block_count, count);
    if constexpr (Weigher::WEIGHS) weigher.hand_in();
    __syncthreads();
    if (threadIdx.x == 0) arrive(job, block_count, block_hit, [](uint32_t, uint32_t) {});
}
