// SINK_COUNT with rows that are at least a tile long, so that a tile lies in at most two.
#include "kernels/cuda/dispatch.cuh"
#include "kernels/cuda/scan.cuh"
#include "kernels/cuda/vector_tester.cuh"

namespace {

// For a whole warp. The row is the slice's; -1 began before it.
__device__ void add_to_row(const aux_outputs &more, int32_t row, uint32_t count) {
    const writer &to = more.row_counts;
    const uint64_t place = more.first_row + row;
    count = warp_sum(count);
    if (lane_id() != 0 || !count || place >= to.capacity) return;
    if (to.size == 8) atomicAdd(reinterpret_cast<unsigned long long *>(to.data) + place, count);
    else atomicAdd(reinterpret_cast<uint32_t *>(to.data) + place, count);
}

template <int Width>
__global__ void __launch_bounds__(SCAN_THREADS, SCAN_BLOCKS)
    count_rows(const __grid_constant__ launch job) {
    constexpr uint32_t SPAN = PER_VECTOR<Width>, ROW = SCAN_THREADS * SPAN, TILE = ROWS * ROW;
    static_assert(TILE * Width <= LONG_ROW_BYTES);
    const VectorTester<SOURCE_ELEMENT, Width, PrecompiledJudge<SOURCE_ELEMENT>> tester{
        job.slice, {job.slice.predicate}};
    const aux_outputs &more = job.slice.aux;
    const uint32_t length = job.slice.length;
    __shared__ uint32_t block_count;
    if (threadIdx.x == 0) block_count = 0;
    __syncthreads();

    uint32_t total = 0, handed_in = 0;
    int32_t open_row = -1;
    const auto move_to = [&](int32_t row, uint32_t total_before) {
        add_to_row(more, open_row, total_before - handed_in);
        handed_in = total_before;
        open_row = row;
    };
    for (uint32_t tile = blockIdx.x * TILE; tile < length; tile += gridDim.x * TILE) {
        const uint32_t first = tile + threadIdx.x * SPAN;
        uint32_t masks[ROWS];
        if (length - tile >= TILE) tester.template masks<true>(first, masks, NoWeigher{});
        else tester.template masks<false>(first, masks, NoWeigher{});

        const int32_t next_row = rows_before(&more, int64_t(tile) + 1);
        const int64_t edge = start_of_row(&more, next_row);
        if (next_row - 1 != open_row) move_to(next_row - 1, total);
        if (edge < int64_t(tile) + TILE) {
            uint32_t before_edge = total;
#pragma unroll
            for (int row = 0; row < ROWS; row++)
                before_edge += __popc(masks[row] & mask_before<Width>(first + row * ROW, edge));
            move_to(next_row, before_edge);
        }
        total += count_bits(masks);
    }
    add_to_row(more, open_row, total - handed_in);

    total = warp_sum(total);
    if (lane_id() == 0) atomicAdd(&block_count, total);
    __syncthreads();
    if (threadIdx.x == 0) arrive(job, block_count, 0, [](uint32_t, uint32_t) {});
}

} // namespace

const void *row_counts_kernel(unsigned width) {
    return for_width(width, [](auto known) {
        return reinterpret_cast<const void *>(count_rows<decltype(known)::value>);
    });
}
