// All of distinct in one cooperative launch, since a small job's time is mostly its launches'.
#include "kernels/cuda/precompiled/dense_prefix.cuh"
#include "kernels/cuda/precompiled/hash_distinct.h"
#include "kernels/cuda/precompiled/list_sort.cuh"

namespace {

union Shared {
    uint32_t early[EARLY_FIRSTS];
    SortTile tile;
};

__device__ uint32_t kept_in_warp(const hash_pass &pass, uint32_t index) {
    return __ballot_sync(FULL_WARP, index < pass.length && is_kept(&pass, index));
}

// Gives how many values the warp's elements start.
__device__ uint32_t resolve_and_count(const hash_pass &pass, Shared &shared) {
    const Resolver resolver(pass, shared.early);
    uint32_t count = 0;
    for_own_items(pass.length, [&](uint32_t index) {
        count += __popc(__ballot_sync(FULL_WARP, resolver.resolve(index, pass.length)));
    });
    resolver.flush();
    if (pass.min_count < 2) return count;
    sync_grid();
    count = 0;
    for_own_items(pass.length, [&](uint32_t index) { count += __popc(kept_in_warp(pass, index)); });
    return count;
}

// Calls visit(first, rank) for each value, in order of first appearance. The rank is the warp's.
template <class Visit>
__device__ void for_firsts(const hash_pass &pass, uint32_t rank, Visit visit) {
    for_own_items(pass.length, [&](uint32_t index) {
        const uint32_t kept = kept_in_warp(pass, index), from_mine = kept >> lane_id();
        rank += __popc(kept);
        if (from_mine & 1) visit(index, rank - __popc(from_mine));
    });
}

// Gives the list of the keys in order, if they are long or are rows.
template <class A>
__device__ const uint32_t *emit_in_order(const hash_pass &pass, uint32_t rank, uint32_t total,
                                         Shared &shared) {
    // Such keys are listed first, so that warps can copy them.
    const bool lists = A::LANES > 1 || (!A::WIDTH && pass.keys.rows.count);
    const auto place = [&](uint32_t first, uint32_t at) {
        if (lists) pass.lists[0].firsts[at] = first;
        else emit_first(&pass, first, at, at, A::alone());
    };
    if (pass.sorts) {
        PrefixBounds bounds;
        for_firsts(pass, rank, [&](uint32_t first, uint32_t at) {
            const uint64_t prefix = has_dense_prefixes<A>(pass)
                                        ? dense_prefix<A>(pass, first)
                                        : prefix_of(&pass, first, A::alone());
            pass.lists[0].firsts[at] = first;
            bounds.include(pass.lists[0].prefixes[at] = prefix);
        });
        raise_maxima(pass.fused->prefix_bounds, bounds.maxima);
        for_items(0, total, [&](uint32_t bucket) { pass.table.slots[bucket] = 0; });
        sync_grid();
        if (!bucket_sort<A>(pass, total, place)) {
            const uint32_t *merged = pass.lists[merge_sort<A>(pass, total, shared.tile)].firsts;
            emit_list<A>(pass, merged, 0, total);
            return merged;
        }
    } else {
        for_firsts(pass, rank, place);
    }
    if (!lists) return nullptr;
    sync_grid();
    emit_list<A>(pass, pass.lists[0].firsts, 0, total);
    return pass.lists[0].firsts;
}

__device__ void copy_key_offsets(const hash_pass &pass) {
    for_items(0, pass.length + 1, [&](uint32_t edge) {
        const_cast<uint64_t *>(pass.keys.rows.starts)[edge] =
            load_number(element_of(&pass.offsets, edge), pass.offsets.size);
    });
}

// It synchronizes the grid.
__device__ bool has_bad_offsets(const hash_pass &pass) {
    for_items(0, pass.length + 1, [&](uint32_t edge) {
        if (is_bad_offset(&pass.keys.rows, edge, pass.element_count))
            pass.fused->has_bad_offsets = true;
    });
    sync_grid();
    return pass.fused->has_bad_offsets;
}

// It synchronizes the grid.
__device__ void sum_in_grid(const hash_pass &pass, uint32_t total) {
    uint64_t *const ends = pass.kept_starts + 1;
    uint32_t in_lane = 0, sum;
    for_own_items(total, [&](uint32_t rank) { in_lane += rank < total ? ends[rank] : 0; });
    uint32_t start = scan_warps(*pass.fused, warp_sum(in_lane), sum);
    for_own_items(total, [&](uint32_t rank) {
        const uint32_t end = start + warp_inclusive_sum(uint32_t(rank < total ? ends[rank] : 0));
        if (rank < total) ends[rank] = end;
        start = __shfl_sync(FULL_WARP, end, WARP - 1);
    });
    sync_grid();
}

__device__ void write_rows(const hash_pass &pass, const uint32_t *firsts, uint32_t total) {
    if (pass.kept_starts) sum_in_grid(pass, total);
    const rows kept = kept_rows(&pass, total);
    if (pass.output_offsets.capacity) write_offsets(pass, kept, 0, total + 1);
    if (pass.output.capacity) copy_kept_rows(pass, firsts, kept, pass.element_count);
}

__device__ void report(const hash_pass &pass, uint64_t total, volatile uint64_t *host_total) {
    if (blockIdx.x || threadIdx.x) return;
    *pass.total = total;
    if (host_total) *host_total = *pass.has_given_up ? GAVE_UP : total;
}

template <class A>
__global__ void __launch_bounds__(FUSED_THREADS)
    distinct(const __grid_constant__ hash_pass pass, volatile uint64_t *host_total) {
    __shared__ Shared shared;
    const bool has_rows = !A::WIDTH && pass.keys.rows.count;
    const bool is_ragged = has_rows && pass.keys.rows.starts;
    for_items(0, pass.cleared_bytes / sizeof(uint4),
              [&](uint32_t i) { static_cast<uint4 *>(pass.cleared)[i] = {}; });
    if (is_ragged) copy_key_offsets(pass);
    sync_grid();
    if (is_ragged && has_bad_offsets(pass)) return report(pass, BAD_OFFSETS, host_total);
    insert_range<A>(pass, 0, pass.length);
    sync_grid();
    if (has_dense_prefixes<A>(pass)) find_varying_bits<A>(pass);
    uint32_t total;
    const uint32_t rank = scan_warps(*pass.fused, resolve_and_count(pass, shared), total);
    report(pass, total, host_total);
    const uint32_t *firsts = emit_in_order<A>(pass, rank, total, shared);
    if (pass.inverse.capacity || is_ragged) sync_grid();
    if (pass.inverse.capacity) look_up_positions(pass, 0, pass.length);
    if (has_rows) write_rows(pass, firsts, total);
}

template <class A>
cudaError_t launch(const launch_context &ctx, const hash_pass &pass, uint64_t *host_total) {
    // Few rows may yet be much to copy.
    const uint64_t warps = pass.keys.rows.count && pass.output.capacity
                               ? pass.element_count / copied_together(pass.output.size)
                               : 0;
    unsigned blocks = grid_size(std::max(pass.length * A::LANES, warps * WARP), FUSED_THREADS,
                                std::min<unsigned>(ctx.multiprocessors, MAX_FUSED_BLOCKS));
    void *arguments[] = {const_cast<hash_pass *>(&pass), &host_total};
    // A green context has only some of the multiprocessors.
    for (;; blocks /= 2) {
        const cudaError_t launched = cudaLaunchCooperativeKernel(distinct<A>, blocks, FUSED_THREADS,
                                                                 arguments, 0, ctx.stream);
        if (launched != cudaErrorCooperativeLaunchTooLarge || blocks == 1) return launched;
        (void)cudaGetLastError();
    }
}

} // namespace

cudaError_t launch_hash_distinct(const launch_context *ctx, const hash_pass *pass,
                                 uint64_t *host_total) {
    return for_access(*pass, plain_width(pass, &pass->keys), [&](auto access) {
        return launch<decltype(access)>(*ctx, *pass, host_total);
    });
}
