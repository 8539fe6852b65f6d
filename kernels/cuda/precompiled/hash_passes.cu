// A kernel for each pass of hashing.
#include <cub/device/device_scan.cuh>

#include "kernels/cuda/precompiled/hash_loops.cuh"
#include "kernels/cuda/precompiled/hash_passes.h"

namespace {

constexpr unsigned THREADS = 256, BLOCKS = 8; // for each multiprocessor
constexpr uint32_t PROBE_BATCH = 2;

// Probing is bound by latency, so for plain keys it keeps to the registers that let so many blocks
// share a multiprocessor.
#if __CUDA_ARCH__ == 800 || __CUDA_ARCH__ == 900 || __CUDA_ARCH__ == 1000
constexpr unsigned PROBE_BLOCKS = BLOCKS;
#else
constexpr unsigned PROBE_BLOCKS = BLOCKS / 2;
#endif

__device__ uint32_t end_of(const hash_pass &pass) { return pass.start + pass.length; }

__device__ void store_flags(const hash_pass &pass, uint64_t index, uint32_t bits) {
    if (!lane_id()) reinterpret_cast<uint32_t *>(pass.flags.words)[index / WARP] = bits;
}

template <class A>
__global__ void __launch_bounds__(THREADS) insert(const __grid_constant__ hash_pass pass) {
    insert_range<A>(pass, pass.start, end_of(pass));
}

// For a whole warp, which has one probe in each lane.
template <class A> __device__ bool probe_together(const hash_pass &pass, uint32_t first) {
    bool is_in_set = false;
#pragma unroll 1
    for (uint32_t i = 0; i < WARP && first + i < pass.length; i++) {
        const hashed_key key = hash_key(&pass, &pass.probes, first + i, A::shared());
        is_in_set |= table_has(&pass, &key, first + i, A::shared()) && i == lane_id();
    }
    return is_in_set;
}

template <class A>
__global__ void __launch_bounds__(THREADS, A::WIDTH ? PROBE_BLOCKS : 1)
    probe(const __grid_constant__ hash_pass pass) {
    constexpr uint32_t BATCH = A::WIDTH ? PROBE_BATCH : 1;
    const uint32_t length = pass.length;
    uint32_t passed = 0;
    for_items<WARP>(0, (length + BATCH * WARP - 1) / (BATCH * WARP), [&](uint32_t batch) {
        const uint32_t start = batch * BATCH * WARP + lane_id();
        hashed_key keys[BATCH];
#pragma unroll
        for (uint32_t i = 0; i < BATCH && A::LANES == 1; i++)
            keys[i] = hash_key(&pass, &pass.probes, min(start + i * WARP, length - 1), A::alone());
#pragma unroll
        for (uint32_t i = 0; i < BATCH; i++) {
            const uint32_t at = start + i * WARP;
            if (at - lane_id() >= length) break;
            const bool is_in_set =
                A::LANES > 1 ? probe_together<A>(pass, at - lane_id())
                             : table_has(&pass, &keys[i], min(at, length - 1), A::alone());
            const bool passes = at < length && is_in_set != pass.invert;
            if (at < length && pass.mask.capacity) pass.mask.data[at] = passes;
            const uint32_t bits = __ballot_sync(FULL_WARP, passes);
            if (pass.flags.words) store_flags(pass, pass.start + at, bits);
            passed += __popc(bits);
        }
    });
    if (!lane_id() && passed) atomicAdd(reinterpret_cast<unsigned long long *>(pass.total), passed);
}

__global__ void __launch_bounds__(THREADS) resolve(const __grid_constant__ hash_pass pass) {
    __shared__ uint32_t early[EARLY_FIRSTS];
    const Resolver resolver(pass, early);
    for_items(pass.start, whole_warps(end_of(pass)),
              [&](uint32_t index) { resolver.resolve(index, end_of(pass)); });
    resolver.flush();
}

__global__ void __launch_bounds__(THREADS) hand_on(const __grid_constant__ hash_pass pass) {
    for_items(pass.start, end_of(pass), [&](uint32_t index) {
        if (!is_absorbed(&pass, index)) hand_on_tally(&pass, index);
    });
}

__global__ void __launch_bounds__(THREADS) flag(const __grid_constant__ hash_pass pass) {
    for_items(pass.start, whole_warps(end_of(pass)), [&](uint32_t index) {
        const bool is_set =
            index < end_of(pass) && !is_absorbed(&pass, index) && is_kept(&pass, index);
        store_flags(pass, index, __ballot_sync(FULL_WARP, is_set));
    });
}

template <class A>
__global__ void __launch_bounds__(THREADS) list(const __grid_constant__ hash_pass pass) {
    for_items(pass.start, end_of(pass), [&](uint32_t index) {
        if (pass.flags.words[index / 64] >> index % 64 & 1)
            list_first(&pass, pass.lists[0], index, rank_of(&pass.flags, index), A::alone());
    });
}

template <class A>
__global__ void __launch_bounds__(THREADS) merge(const __grid_constant__ hash_pass pass) {
    const uint32_t count = *pass.total;
    for_items(pass.start, min(end_of(pass), count), [&](uint32_t item) {
        merge_item(&pass, pass.lists[pass.current], pass.lists[!pass.current], count,
                   pass.run_length, item, A::alone());
    });
}

template <class A>
__global__ void __launch_bounds__(THREADS) emit(const __grid_constant__ hash_pass pass) {
    emit_list<A>(pass, pass.lists[pass.current].firsts, pass.start,
                 min(end_of(pass), uint32_t(*pass.total)));
}

__global__ void __launch_bounds__(THREADS) look_up(const __grid_constant__ hash_pass pass) {
    look_up_positions(pass, pass.start, end_of(pass));
}

__global__ void __launch_bounds__(THREADS) offsets(const __grid_constant__ hash_pass pass) {
    write_offsets(pass, kept_rows(&pass, *pass.total), pass.start, end_of(pass));
}

__global__ void __launch_bounds__(THREADS) copy_output(const __grid_constant__ hash_pass pass) {
    copy_kept_rows(pass, pass.lists[pass.current].firsts, kept_rows(&pass, *pass.total),
                   pass.length);
}

// Each sum starts at an entry that is summed already.
cudaError_t sum_lengths(const launch_context &ctx, const hash_pass &pass) {
    constexpr uint64_t MAX_ITEMS = 1 << 21; // whose tile state fits the workspace
    const uint64_t end = pass.start + pass.length;
    cudaError_t result = cudaSuccess;
    for (uint64_t start = pass.start; start < end && result == cudaSuccess; start += MAX_ITEMS) {
        size_t workspace_bytes = GRID_WORKSPACE_BYTES;
        result = cub::DeviceScan::InclusiveSum(
            ctx.grid->workspace, workspace_bytes, pass.kept_starts + start,
            int(std::min(end - start, MAX_ITEMS) + 1), ctx.stream);
    }
    return result;
}

using Kernel = void (*)(hash_pass);

template <class A> Kernel kernel_for(const hash_pass &pass) {
    switch (pass.kind) {
    case HASH_INSERT: return insert<A>;
    case HASH_PROBE: return probe<A>;
    case HASH_RESOLVE: return pass.absorbs ? hand_on : resolve;
    case HASH_FLAG: return flag;
    case HASH_LIST: return list<typename A::Alone>;
    case HASH_MERGE: return merge<typename A::Alone>;
    case HASH_EMIT: return emit<A>;
    case HASH_OFFSETS: return offsets;
    case HASH_COPY_ROWS: return copy_output;
    default: return look_up;
    }
}

template <class A> unsigned items_per_block(const hash_pass &pass) {
    const hash_pass_kind kind = pass.kind;
    if (kind == HASH_COPY_ROWS) return THREADS / WARP * copied_together(pass.output.size);
    if (kind == HASH_INSERT || kind == HASH_EMIT) return THREADS / A::LANES;
    return kind == HASH_PROBE && A::WIDTH ? THREADS * PROBE_BATCH : THREADS;
}

template <class A> cudaError_t launch(const launch_context &ctx, const hash_pass &pass) {
    const unsigned blocks =
        grid_size(pass.length, items_per_block<A>(pass), BLOCKS * ctx.multiprocessors);
    kernel_for<A>(pass)<<<blocks, THREADS, 0, ctx.stream>>>(pass);
    return cudaGetLastError();
}

} // namespace

cudaError_t launch_hash_pass(const launch_context *ctx, const hash_pass *pass) {
    if (pass->kind == HASH_SUM_LENGTHS) return sum_lengths(*ctx, *pass);
    const unsigned width =
        pass->kind == HASH_PROBE ? probing_width(pass) : plain_width(pass, &pass->keys);
    return for_access(*pass, width,
                      [&](auto access) { return launch<decltype(access)>(*ctx, *pass); });
}
