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

// Calls visit(index, access) for each of a range of texts. A warp stops once a call gives false.
template <class Visit>
__device__ void for_texts(const texts &all, uint64_t start, uint64_t length, Visit visit) {
    const key_access alone = {0, 0, 1, true}, shared = {0, lane_id(), WARP, true};
#pragma unroll 1
    for (uint64_t at = first_item(); at - lane_id() < length; at += gridDim.x * THREADS) {
        const uint64_t index = start + at;
        const bool is_long = at < length && text_span(&all, index, alone).length > MAX_BYTES_ALONE;
        bool goes_on = at >= length || is_long || visit(index, alone);
#pragma unroll 1
        for (uint32_t left = __ballot_sync(FULL_WARP, is_long); left; left &= left - 1)
            goes_on &= visit(index - lane_id() + __ffs(left) - 1, shared);
        if (!__all_sync(FULL_WARP, goes_on)) return;
    }
}

#define INLINED __attribute__((always_inline)) // so that each access is a constant

__global__ void __launch_bounds__(THREADS) insert(const __grid_constant__ hash_pass pass) {
    for_texts(pass.keys.texts, pass.start, pass.length,
              [&](uint64_t index, key_access access) INLINED {
                  const text_view key = text_at(&pass.keys.texts, index, access);
                  const uint64_t hash = hash_text(&pass.table, &key, access);
                  return insert_text(&pass, &key, hash, uint32_t(index), access);
              });
}

__global__ void __launch_bounds__(THREADS) code(const __grid_constant__ hash_pass pass) {
    for_texts(pass.probes.texts, pass.start, pass.length,
              [&](uint64_t index, key_access access) INLINED {
                  const text_view probe = text_at(&pass.probes.texts, index, access);
                  const uint64_t hash = hash_probe(&pass, &probe, access);
                  const uint32_t found = code_of_text(&pass, &probe, hash, access);
                  if (!access.lane) pass.codes[index] = found;
                  return true;
              });
}

__global__ void __launch_bounds__(THREADS) compare(const __grid_constant__ pass work) {
    for_texts(work.texts.a, work.start, work.length,
              [&](uint64_t index, key_access access) INLINED {
                  compare_pair(&work, index, access);
                  return true;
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
    kernel<<<blocks_for(*ctx, pass->length), THREADS, 0, ctx->stream>>>(*pass);
    return cudaGetLastError();
}
