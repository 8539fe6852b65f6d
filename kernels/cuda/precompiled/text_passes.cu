// A lane for each short text, and a whole warp for each long one.
#include "kernels/cuda/precompiled/dispatch.cuh"
#include "kernels/cuda/precompiled/text_passes.h"
#include "kernels/cuda/primitives/warp.cuh"
#include "kernels/passes/hash_texts.h"
#include "kernels/passes/outcome.h"

namespace {

constexpr unsigned THREADS = 256, BLOCKS = 8; // for each multiprocessor
constexpr unsigned MAX_BYTES_ALONE = 256;

__device__ uint64_t first_item() { return blockIdx.x * THREADS + threadIdx.x; }

// For a whole warp, which has a text in each lane. Gives a lane that wants it what visit(index,
// access) gives for its own, and the others NO_SLOT.
template <class Visit>
__device__ uint32_t visit_texts(const texts &all, uint64_t index, bool is_wanted, Visit visit) {
    const key_access alone = {0, 0, 1, true}, shared = {0, lane_id(), WARP, true};
    const bool is_long = is_wanted && text_span(&all, index, alone).length > MAX_BYTES_ALONE;
    uint32_t own = is_wanted && !is_long ? visit(index, alone) : NO_SLOT;
#pragma unroll 1
    for (uint32_t left = __ballot_sync(FULL_WARP, is_long); left; left &= left - 1) {
        const unsigned lane = __ffs(left) - 1;
        const uint32_t given = visit(index - lane_id() + lane, shared);
        if (lane == lane_id()) own = given;
    }
    return own;
}

// Calls visit(index, is_in_range) with whole warps.
template <class Visit> __device__ void for_warps(uint64_t start, uint64_t length, Visit visit) {
#pragma unroll 1
    for (uint64_t at = first_item(); at - lane_id() < length; at += gridDim.x * THREADS)
        visit(start + at, at < length);
}

#define INLINED __attribute__((always_inline)) // so that each access is a constant

// For a whole warp. Gives each lane its key's holder.
__device__ uint32_t insert_texts(const hash_pass &pass, uint32_t own, bool is_wanted) {
    const texts &all = pass.keys.texts;
    const bool is_missing = is_wanted && text_is_missing(&all, own, {0, 0, 1, true});
    const uint32_t holder = visit_texts(
        all, own, is_wanted && !is_missing, [&](uint64_t index, key_access access) INLINED {
            const text_view key = text_at(&all, index, access);
            const uint64_t hash = hash_text(&pass.table, &key, access);
            return insert_text(&pass, &key, hash, uint32_t(index), access);
        });
    return is_missing ? insert_missing(&pass, own) : holder;
}

// A warp that has found the table full only flags the rest of its keys, for a larger one.
__global__ void __launch_bounds__(THREADS) insert(const __grid_constant__ hash_pass pass) {
    __shared__ near_tallies near;
    for (uint32_t i = threadIdx.x; i < EARLY_FIRSTS; i += THREADS)
        near.owners[i] = near.counts[i] = 0;
    __syncthreads(); // the zeroing, before any thread counts
    bool is_full = false;
    for_warps(pass.start, pass.length, [&](uint32_t index, bool is_in_range) INLINED {
        const bool is_listed = is_in_range && (index >= pass.retried || !is_absorbed(&pass, index));
        const bool is_wanted = is_listed && !is_full && needs_inserting(&pass, index);
        const uint32_t holder = insert_texts(pass, index, is_wanted);
        is_full |= __any_sync(FULL_WARP, is_wanted && holder == NO_SLOT);
        if (holder < index) tally_near(&pass, &near, holder, join_holder(&pass, index, holder));
        const uint32_t bits = __ballot_sync(FULL_WARP, is_listed && holder >= index);
        if (pass.absorbs && !lane_id())
            reinterpret_cast<uint32_t *>(pass.flags.words)[index / WARP] = bits;
    });
    __syncthreads(); // every thread's counting, before the flush
    for (uint32_t i = threadIdx.x; i < EARLY_FIRSTS; i += THREADS) flush_tally(&pass, &near, i);
}

__global__ void __launch_bounds__(THREADS) code(const __grid_constant__ hash_pass pass) {
    const texts &all = pass.probes.texts;
    for_warps(pass.start, pass.length, [&](uint64_t own, bool is_in_range) INLINED {
        const uint32_t found =
            visit_texts(all, own, is_in_range, [&](uint64_t index, key_access access) INLINED {
                const text_view probe = text_at(&all, index, access);
                return code_of_text(&pass, &probe, hash_probe(&pass, &probe, access), access);
            });
        if (is_in_range) pass.codes[own] = found;
    });
}

__global__ void __launch_bounds__(THREADS) compare(const __grid_constant__ pass work) {
    for_warps(work.start, work.length, [&](uint64_t own, bool is_in_range) INLINED {
        visit_texts(work.texts.a, own, is_in_range, [&](uint64_t index, key_access access) INLINED {
            compare_pair(&work, index, access);
            return 0U;
        });
    });
}

__global__ void __launch_bounds__(THREADS)
    check(const __grid_constant__ pass work, outcome *outcomes) {
    __shared__ unsigned long long first_fall;
    if (!threadIdx.x) first_fall = NO_HIT;
    __syncthreads(); // that store, before any thread lowers it
    const texts &all = work.texts.a;
    uint64_t fall = NO_HIT;
    bool has_long = false;
#pragma unroll 4
    for (uint64_t at = first_item(); at < work.length; at += gridDim.x * THREADS) {
        const uint64_t index = work.start + at;
        const uint64_t from = text_offset(&all, index), to = text_offset(&all, index + 1);
        fall = lesser(fall, offsets_fall(from, to) ? index : NO_HIT);
        has_long |= to - from > all.longest;
    }
    if (fall != NO_HIT) atomicMin(&first_fall, static_cast<unsigned long long>(fall));
    has_long = __syncthreads_or(has_long); // and the minimum, before it is read
    if (threadIdx.x) return;
    outcome whole = no_outcome();
    whole.count = has_long;
    whole.first = first_fall;
    outcomes[blockIdx.x] = whole;
}

unsigned blocks_for(const launch_context &ctx, uint64_t length, unsigned each = BLOCKS) {
    return grid_size(length, THREADS,
                     std::min<unsigned>(each * ctx.multiprocessors, MAX_PASS_BLOCKS));
}

} // namespace

cudaError_t launch_text_pass(const pass *work, launch_context *ctx) {
    if (work->kind == PASS_CHECK_TEXTS) {
        ctx->outcome_count = blocks_for(*ctx, work->length, BLOCKS / 2);
        check<<<ctx->outcome_count, THREADS, 0, ctx->stream>>>(*work, ctx->outcomes);
    } else {
        compare<<<blocks_for(*ctx, work->length), THREADS, 0, ctx->stream>>>(*work);
    }
    return cudaGetLastError();
}

cudaError_t launch_text_hashing(const launch_context *ctx, const hash_pass *pass) {
    const auto kernel = pass->kind == HASH_CODE ? code : insert;
    // A second wave of blocks would bring earlier keys than the first, and take its slots.
    int resident = 0;
    const cudaError_t asked =
        cudaOccupancyMaxActiveBlocksPerMultiprocessor(&resident, kernel, THREADS, 0);
    if (asked != cudaSuccess) return asked;
    kernel<<<blocks_for(*ctx, pass->length, resident), THREADS, 0, ctx->stream>>>(*pass);
    return cudaGetLastError();
}
