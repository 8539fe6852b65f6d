// SINK_BATCH: one read of a slice for several counts and searches.
#include "kernels/cuda/dispatch.cuh"
#include "kernels/cuda/scan.cuh"
#include "kernels/cuda/vector_tester.cuh"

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
__global__ void __launch_bounds__(SCAN_THREADS, SCAN_BLOCKS)
    count_together(const __grid_constant__ launch job, const __grid_constant__ query_batch all) {
    constexpr uint32_t ROW = SCAN_THREADS * PER_VECTOR<Width>, TILE = ROWS * ROW;
    const uint32_t length = job.slice.length;
    __shared__ uint32_t of_block[MAX_BATCH];
    if (threadIdx.x < MAX_BATCH) of_block[threadIdx.x] = 0;
    __syncthreads();

    const auto searches = [&](uint32_t i) { return all.searching >> i & 1; };
    const auto hand_in = [&](uint32_t *answers, uint32_t i, uint32_t part) {
        if (part) searches(i) ? atomicMax(answers + i, part) : atomicAdd(answers + i, part);
    };
    Vector<Width> rows[ROWS];
    const auto load_keys = [&](auto is_whole, uint32_t first) {
        load_rows<Width, is_whole>(job.slice.a, first, length, rows);
#pragma unroll
        for (auto &row : rows) row = keys_of(row, job.slice.predicate.range.flip);
    };
    // The slower way, which places a hit and minds the slice's end.
    const auto answer_by_masks = [&](uint32_t i, uint32_t first) {
        uint32_t masks[ROWS];
#pragma unroll
        for (int row = 0; row < ROWS; row++)
            masks[row] = in_range(rows[row], {0, all.ranges[i].low, all.ranges[i].span}) &
                         mask_before<Width>(first + row * ROW, length);
        hand_in(of_block, i,
                searches(i) ? first_hit<PER_VECTOR<Width>>(first, masks) : count_bits(masks));
    };

    uint32_t counts[MAX_BATCH] = {}, seeking = all.searching, tile = blockIdx.x * TILE;
    for (; tile + TILE <= length; tile += gridDim.x * TILE) {
        const uint32_t first = tile + threadIdx.x * PER_VECTOR<Width>;
        load_keys(std::true_type{}, first);
#pragma unroll
        for (uint32_t i = 0; i < MAX_BATCH; i++) {
            if (i >= all.size) break;
#pragma unroll
            for (const auto row : rows)
                counts[i] += count_in_range(row, {0, all.ranges[i].low, all.ranges[i].span});
        }
        if (!seeking) continue;
        uint32_t found = 0;
#pragma unroll
        for (uint32_t i = 0; i < MAX_BATCH; i++) found |= uint32_t(counts[i] != 0) << i;
        for (uint32_t fresh = found & seeking; fresh; fresh &= fresh - 1)
            answer_by_masks(__ffs(fresh) - 1, first);
        seeking &= ~found;
    }
#pragma unroll
    for (uint32_t i = 0; i < MAX_BATCH; i++) {
        const uint32_t count = warp_sum(counts[i]);
        if (lane_id() == 0 && !searches(i)) hand_in(of_block, i, count);
    }
    if (tile < length) {
        const uint32_t first = tile + threadIdx.x * PER_VECTOR<Width>;
        load_keys(std::false_type{}, first);
        for (uint32_t i = 0; i < all.size; i++) answer_by_masks(i, first);
    }
    __syncthreads();

    uint32_t *const totals = job.meeting->company_answers;
    if (threadIdx.x < all.size) hand_in(totals, threadIdx.x, of_block[threadIdx.x]);
    __syncthreads();
    if (threadIdx.x != 0) return;
    arrive(job, 0, 0, [&](uint32_t, uint32_t) {
#pragma unroll
        for (uint32_t i = 0; i < MAX_BATCH; i++) counts[i] = atomicExch(&totals[i], 0);
#pragma unroll
        for (uint32_t i = 0; i < MAX_BATCH; i++) job.answer[1 + i] = counts[i];
        __threadfence_system();
    });
}

} // namespace

const void *counts_kernel(unsigned width) {
    return for_width(width, [](auto known) {
        return reinterpret_cast<const void *>(count_together<decltype(known)::value>);
    });
}
