// Reduction kernels for the precompiled predicates.
#include "kernels/cuda/precompiled/dispatch.cuh"
#include "kernels/cuda/precompiled/reduce.h"
#include "kernels/cuda/primitives/reduce.cuh"
#include "kernels/cuda/primitives/vector_flagger.cuh"

namespace {

template <source Source, int Width, bool MaySegment = false>
__global__ void __launch_bounds__(REDUCE_THREADS, MaySegment ? SEGMENTED_BLOCKS : REDUCE_BLOCKS)
    reduce_vectors(const __grid_constant__ kernel_params params) {
    reduce<MaySegment>(params, PrecompiledFlaggers<Source, Width>{});
}

// Counts a full vector without building its mask. The range has no flip.
template <int Width> __device__ uint32_t count_in_range(Vector<Width> keys, const range &range) {
    uint32_t count = 0;
    if constexpr (Width < 4) {
        using P = Swar<Width>;
#pragma unroll
        for (int i = 0; i < 4; i++) count |= (P::in_range(keys.words[i], range) & P::TOP) >> i;
        return __popc(count);
    } else {
#pragma unroll
        for (const auto key : keys.elements) count += Scalar<Width>::in_range(key, range);
        return count;
    }
}

// A shared scan: one read of the slice serves a batch of counts and searches.
template <int Width>
__global__ void __launch_bounds__(REDUCE_THREADS, REDUCE_BLOCKS)
    count_batch(const __grid_constant__ kernel_params params,
                const __grid_constant__ query_batch all) {
    constexpr uint32_t STRIPE = REDUCE_THREADS * PER_VECTOR<Width>, TILE = STRIPES * STRIPE;
    const uint32_t length = params.slice.length;
    __shared__ uint32_t of_block[MAX_BATCH];
    if (threadIdx.x < MAX_BATCH) of_block[threadIdx.x] = 0;
    __syncthreads(); // the zeroing, before the atomics below

    const auto searches = [&](uint32_t i) { return all.searching >> i & 1; };
    const auto combine = [&](uint32_t *results, uint32_t i, uint32_t part) {
        if (part) searches(i) ? atomicMax(results + i, part) : atomicAdd(results + i, part);
    };
    Vector<Width> stripes[STRIPES];
    const auto load_keys = [&](auto is_full, uint32_t first) {
        load_stripes<Width, is_full>(params.slice.a, first, length, stripes);
#pragma unroll
        for (auto &vector : stripes) vector = keys_of(vector, params.slice.predicate.range.flip);
    };
    // The slow path, which locates a hit and checks bounds.
    const auto reduce_by_masks = [&](uint32_t i, uint32_t first) {
        uint32_t masks[STRIPES];
#pragma unroll
        for (int s = 0; s < STRIPES; s++)
            masks[s] = in_range(stripes[s], {0, all.ranges[i].low, all.ranges[i].span}) &
                       mask_before<Width>(first + s * STRIPE, length);
        combine(of_block, i,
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
            for (const auto keys : stripes)
                counts[i] += count_in_range(keys, {0, all.ranges[i].low, all.ranges[i].span});
        }
        if (!seeking) continue;
        uint32_t found = 0;
#pragma unroll
        for (uint32_t i = 0; i < MAX_BATCH; i++) found |= uint32_t(counts[i] != 0) << i;
        for (uint32_t fresh = found & seeking; fresh; fresh &= fresh - 1)
            reduce_by_masks(__ffs(fresh) - 1, first);
        seeking &= ~found;
    }
#pragma unroll
    for (uint32_t i = 0; i < MAX_BATCH; i++) {
        const uint32_t count = warp_sum(counts[i]);
        if (lane_id() == 0 && !searches(i)) combine(of_block, i, count);
    }
    if (tile < length) {
        const uint32_t first = tile + threadIdx.x * PER_VECTOR<Width>;
        load_keys(std::false_type{}, first);
        for (uint32_t i = 0; i < all.size; i++) reduce_by_masks(i, first);
    }
    __syncthreads(); // the atomics on of_block, before it is read

    uint32_t *const totals = params.owner.grid->batch_results;
    if (threadIdx.x < all.size) combine(totals, threadIdx.x, of_block[threadIdx.x]);
    __syncthreads(); // the atomics on totals, before thread 0 arrives
    Totals none{};
    if (threadIdx.x != 0 || !grid_arrive(*params.owner.grid, none, true, false)) return;
#pragma unroll
    for (uint32_t i = 0; i < MAX_BATCH; i++) counts[i] = atomicExch(&totals[i], 0);
#pragma unroll
    for (uint32_t i = 0; i < MAX_BATCH; i++) params.owner.host->batch_answers[i] = counts[i];
    __threadfence_system(); // release to the host; pairs with the acquire load in slice_poll()
    publish_result(&params.owner.host->word, SINK_BATCH, none);
}

// For a whole warp. The row is numbered within the slice; -1 began before it.
__device__ void add_to_row(const aux_outputs &aux, int32_t row, uint32_t count) {
    const writer &to = aux.row_counts;
    const uint64_t index = aux.first_row + row;
    count = warp_sum(count);
    if (lane_id() != 0 || !count || index >= to.capacity) return;
    if (to.size == 8) atomicAdd(reinterpret_cast<unsigned long long *>(to.data) + index, count);
    else atomicAdd(reinterpret_cast<uint32_t *>(to.data) + index, count);
}

// A segmented count, for rows at least a tile long, so that a tile overlaps at most two.
template <int Width>
__global__ void __launch_bounds__(REDUCE_THREADS, REDUCE_BLOCKS)
    count_rows(const __grid_constant__ kernel_params params) {
    constexpr uint32_t SPAN = PER_VECTOR<Width>, STRIPE = REDUCE_THREADS * SPAN,
                       TILE = STRIPES * STRIPE;
    static_assert(TILE * Width <= LONG_ROW_BYTES);
    const VectorFlagger<SOURCE_ELEMENT, Width, PrecompiledPredicate<SOURCE_ELEMENT>> flagger{
        params.slice, {params.slice.predicate}};
    const aux_outputs &aux = params.slice.aux;
    const uint32_t length = params.slice.length;
    __shared__ uint32_t block_count;
    if (threadIdx.x == 0) block_count = 0;
    __syncthreads(); // the zeroing, before the atomics below

    uint32_t total = 0, flushed = 0;
    int32_t open_row = -1;
    const auto move_to = [&](int32_t row, uint32_t total_before) {
        add_to_row(aux, open_row, total_before - flushed);
        flushed = total_before;
        open_row = row;
    };
    for (uint32_t tile = blockIdx.x * TILE; tile < length; tile += gridDim.x * TILE) {
        const uint32_t first = tile + threadIdx.x * SPAN;
        uint32_t masks[STRIPES];
        if (length - tile >= TILE) flagger.template masks<true>(first, masks, NoErrors{});
        else flagger.template masks<false>(first, masks, NoErrors{});

        const int32_t next_row = rows_before(&aux, int64_t(tile) + 1);
        const int64_t edge = start_of_row(&aux, next_row);
        if (next_row - 1 != open_row) move_to(next_row - 1, total);
        if (edge < int64_t(tile) + TILE) {
            uint32_t before_edge = total;
#pragma unroll
            for (int s = 0; s < STRIPES; s++)
                before_edge += __popc(masks[s] & mask_before<Width>(first + s * STRIPE, edge));
            move_to(next_row, before_edge);
        }
        total += count_bits(masks);
    }
    add_to_row(aux, open_row, total - flushed);

    total = warp_sum(total);
    if (lane_id() == 0) atomicAdd(&block_count, total);
    __syncthreads(); // those atomics, before thread 0 reads the sum and arrives
    Totals totals{block_count, 0};
    if (threadIdx.x != 0 || !grid_arrive(*params.owner.grid, totals, true, false)) return;
    grid_publish(params, totals);
    grid_release(params.owner);
}

} // namespace

const void *reduce_kernel(reduction reduction, unsigned width) {
    return for_width(width, [=](auto known) {
        constexpr int WIDTH = decltype(known)::value;
        if (reduction == REDUCE_BATCH) return reinterpret_cast<const void *>(count_batch<WIDTH>);
        void (*const kernels[])(kernel_params) = {
            reduce_vectors<SOURCE_ELEMENT, WIDTH>,    reduce_vectors<SOURCE_PAIR, WIDTH>,
            reduce_vectors<SOURCE_NEIGHBOURS, WIDTH>, reduce_vectors<SOURCE_ELEMENT, WIDTH, true>,
            reduce_vectors<SOURCE_PAIR, WIDTH, true>, count_rows<WIDTH>};
        return reinterpret_cast<const void *>(kernels[reduction]);
    });
}
