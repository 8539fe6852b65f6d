// The kernels for distinct's passes over keys, other than the histogram.
#include "kernels/cuda/precompiled/key_batch.cuh"
#include "kernels/cuda/precompiled/key_passes.h"

namespace {

constexpr uint32_t THREADS = 256, WARPS = THREADS / WARP;
constexpr unsigned BLOCKS = 4, ITEM_BLOCKS = 32; // for each multiprocessor

// A warp-wide atomic max. Few warps raise the value, and a load shows that more cheaply.
__device__ void warp_atomic_max(uint64_t *highest, uint64_t value) {
    value = warp_max(value);
    if (lane_id() == 0 && value > __ldcg(highest)) atomicMax(for_atomics(highest), value);
}

template <int Width>
__global__ void __launch_bounds__(THREADS, BLOCKS)
    find_key_range(const __grid_constant__ key_pass pass) {
    using R = Register<Width>;
    constexpr uint32_t TILE = THREADS * BATCH<R>;
    const key_field &only = pass.word.fields[0];
    const uint64_t end = pass.start + pass.length;
    R low = ~R{0}, high = 0;
    bool has_unusual = false;
    const auto accumulate = [&](const key_field &known, uint32_t, R bits) {
        const R ordinal = R(ordinal_of(&known, bits));
        low = min(low, ordinal);
        high = max(high, ordinal);
        has_unusual |= is_unusual(&known, bits);
    };
    for (uint64_t tile = pass.start + blockIdx.x * TILE; tile < end; tile += gridDim.x * TILE) {
        if (loads_in_batches(pass) && tile + TILE <= end) {
            visit_batch<Width, BATCH<R>>(pass, tile + batch_start<BATCH<R>>(), accumulate);
            continue;
        }
#pragma unroll 1
        for (uint64_t index = tile + threadIdx.x; index < min(tile + TILE, end); index += THREADS)
            accumulate(only, 0, R(load_number(element_at(&pass, index) + only.offset, Width)));
    }
    warp_atomic_max(&pass.stats->not_low, ~uint64_t{low});
    warp_atomic_max(&pass.stats->high, high);
    warp_atomic_max(&pass.stats->has_unusual, has_unusual);
}

cudaError_t launch_key_range(const launch_context &ctx, const key_pass &pass) {
    for_width(pass.word.fields[0].width, [&](auto known) {
        constexpr int WIDTH = decltype(known)::value;
        const unsigned blocks =
            grid_size(pass.length, THREADS * BATCH<Register<WIDTH>>, BLOCKS * ctx.multiprocessors);
        find_key_range<WIDTH><<<blocks, THREADS, 0, ctx.stream>>>(pass);
    });
    return cudaGetLastError();
}

// KEYS_PACK, for full tiles of one aligned field in input order.
template <class Key>
__global__ void __launch_bounds__(THREADS, BLOCKS)
    pack_tiles(const __grid_constant__ key_pass pass) {
    constexpr uint32_t TILE = THREADS * BATCH<Key>;
    row_cursor row = {};
    for (uint64_t done = blockIdx.x * TILE; done < pass.length; done += gridDim.x * TILE) {
        const uint64_t index = pass.start + done + batch_start<BATCH<Key>>();
        Key keys[BATCH<Key>];
        load_keys(pass, index, keys);
#pragma unroll
        for (uint32_t i = 0; i < BATCH<Key>; i++)
            pack_item(&pass, index + i * WARP, keys[i] | row_key(&pass, &row, index + i * WARP));
    }
}

// Returns how many items the launch covers.
template <class Key> uint64_t launch_pack_tiles(const launch_context &ctx, key_pass pass) {
    constexpr uint32_t TILE = THREADS * BATCH<Key>;
    pass.length -= pass.length % TILE;
    const unsigned blocks = grid_size(pass.length, TILE, ITEM_BLOCKS * ctx.multiprocessors);
    if (blocks) pack_tiles<Key><<<blocks, THREADS, 0, ctx.stream>>>(pass);
    return pass.length;
}

// The usual case after a sort, for which the compiler can drop most of emit_item().
bool emits_plainly(const key_pass &pass) {
    return pass.keys && !pass.bins.counts && !pass.gathers && !pass.indices.capacity &&
           (pass.counts.size == 8 || !pass.counts.capacity);
}

// KEYS_EMIT. Each of a warp's first `lanes` loads the head flags of 32 items, their rank and the
// next head; the warp then visits each word with flags, one lane for each item. A nonzero Width
// specializes it for emits_plainly() and aligned values of that size.
template <int Width>
__global__ void __launch_bounds__(THREADS, BLOCKS)
    emit(const __grid_constant__ key_pass given, uint32_t lanes) {
    key_pass pass = given;
    if constexpr (Width != 0) {
        __builtin_assume(pass.keys != nullptr);
        __builtin_assume(uintptr_t(pass.output.data) % Width == 0);
        pass.bins.counts = nullptr;
        pass.gathers = false;
        pass.indices.capacity = 0;
        pass.counts.size = 8;
        pass.output.size = Width;
        pass.word.fields[0].shift = 0;
    }
    const flags &all = pass.flags;
    const uint64_t end = pass.start + pass.length;
    const uint32_t chunk = lanes * WARP;
    row_cursor row = {};
    for (uint64_t start = pass.start + uint64_t{blockIdx.x * WARPS + warp_id()} * chunk;
         start < end; start += uint64_t{gridDim.x * WARPS} * chunk) {
        const uint64_t mine = start + lane_id() * WARP, rank = rank_of(&all, start);
        const uint32_t own_heads = lane_id() < lanes && mine < end
                                       ? reinterpret_cast<const uint32_t *>(all.words)[mine / WARP]
                                       : 0;
        if (own_heads && pass.keys) {
            prefetch_line(pass.keys + mine * pass.key_size);
            prefetch_line(pass.keys + (min(mine + WARP, end) - 1) * pass.key_size);
        }
        const uint32_t own_before =
            warp_inclusive_sum<uint32_t>(__popc(own_heads)) - __popc(own_heads);
        const uint64_t own_next = own_heads ? next_flag(&all, min(mine + WARP, all.length)) : 0;
        for (uint32_t left = __ballot_sync(FULL_WARP, own_heads); left; left &= left - 1) {
            const uint32_t owner = __ffs(left) - 1;
            const uint32_t heads = __shfl_sync(FULL_WARP, own_heads, owner);
            const uint32_t before = __shfl_sync(FULL_WARP, own_before, owner);
            const uint64_t next = __shfl_sync(FULL_WARP, own_next, owner);
            const uint32_t from_mine = heads >> lane_id(), later = from_mine >> 1;
            const uint64_t item = start + (owner * WARP + lane_id());
            if (from_mine & 1)
                emit_item(&pass, &row, item, rank + (before + __popc(heads) - __popc(from_mine)),
                          later ? __ffs(later) : next - item);
        }
    }
    if (blockIdx.x == 0 && threadIdx.x == 0) pass.stats->emitted = rank_of(&all, end);
}

cudaError_t launch_emit(const launch_context &ctx, const key_pass &pass) {
    const uint32_t size = pass.output.size;
    const bool is_plain =
        emits_plainly(pass) && uintptr_t(pass.output.data) % std::max(size, 1U) == 0;
    const auto kernel = is_plain && size == 8 ? emit<8> : is_plain && size == 4 ? emit<4> : emit<0>;
    // A short pass is spread over more warps.
    const uint32_t lanes = grid_size(pass.length, THREADS * BLOCKS * ctx.multiprocessors, WARP);
    const unsigned blocks =
        grid_size(pass.length, THREADS * lanes, ITEM_BLOCKS * ctx.multiprocessors);
    kernel<<<blocks, THREADS, 0, ctx.stream>>>(pass, lanes);
    return cudaGetLastError();
}

// KEYS_LOOK_UP: a gather. A batch's loads are all issued before its first store.
__global__ void __launch_bounds__(THREADS, BLOCKS) look_up(const __grid_constant__ key_pass pass) {
    constexpr uint32_t LENGTH = BATCH<uint64_t>, TILE = THREADS * LENGTH;
    row_cursor row = {};
    for (uint32_t at = blockIdx.x * TILE + batch_start<LENGTH>(); at < pass.length;
         at += gridDim.x * TILE) {
        uint64_t keys[LENGTH];
        uint32_t positions[LENGTH];
        if (pass.bins.counts) load_any_keys(pass, row, pass.start + at, keys);
        else
#pragma unroll
            for (uint32_t i = 0; i < LENGTH; i++)
                keys[i] = pass.start + min(at + i * WARP, uint32_t(pass.length - 1));
        if (pass.bins.table)
#pragma unroll
            for (uint64_t &key : keys) // there is no bin only if the input has changed
                key = min(bin_of(&pass.bins, key), pass.bins.count - 1);
#pragma unroll
        for (uint32_t i = 0; i < LENGTH; i++) positions[i] = __ldg(pass.positions + keys[i]);
#pragma unroll
        for (uint32_t i = 0; i < LENGTH; i++)
            put_number(&pass.inverse, at + i * WARP, widen_position(positions[i]));
    }
}

// A warp takes 32 consecutive items from a multiple of 32, and stays converged.
template <key_pass_kind Kind>
__global__ void __launch_bounds__(THREADS) each_item(const __grid_constant__ key_pass pass) {
    const uint64_t end = pass.start + pass.length;
    position_cursor cursor = {};
    for (uint64_t item = pass.start + blockIdx.x * THREADS + threadIdx.x; item - lane_id() < end;
         item += gridDim.x * THREADS) {
        if constexpr (Kind == KEYS_FLAG) {
            const uint32_t heads =
                __ballot_sync(FULL_WARP, item < end && item_is_head(&pass, item));
            if (lane_id() == 0 && heads)
                atomicOr(reinterpret_cast<uint32_t *>(pass.flags.words) + item / WARP, heads);
        } else if (item >= end) {
            break;
        } else if constexpr (Kind == KEYS_PACK) {
            pack_item(&pass, item, element_key(&pass, &cursor.row, element_to_pack(&pass, item)));
        } else if constexpr (Kind == KEYS_DELIVER) {
            deliver_count(&pass, item);
        } else {
            store_position(&pass, &cursor, item, rank_of(&pass.flags, item + 1));
        }
    }
}

} // namespace

cudaError_t launch_key_pass(const launch_context *ctx, const key_pass *pass) {
    if (pass->kind == KEYS_RANGE) return launch_key_range(*ctx, *pass);
    if (pass->kind == KEYS_EMIT) return launch_emit(*ctx, *pass);
    key_pass rest = *pass;
    if (pass->kind == KEYS_PACK && !pass->sampled && loads_in_batches(*pass)) {
        const uint64_t taken = pass->key_size == 4 ? launch_pack_tiles<uint32_t>(*ctx, rest)
                                                   : launch_pack_tiles<uint64_t>(*ctx, rest);
        rest.start += taken;
        rest.length -= taken;
    }
    const auto kernel = pass->kind == KEYS_PACK       ? each_item<KEYS_PACK>
                        : pass->kind == KEYS_FLAG     ? each_item<KEYS_FLAG>
                        : pass->kind == KEYS_POSITION ? each_item<KEYS_POSITION>
                        : pass->kind == KEYS_DELIVER  ? each_item<KEYS_DELIVER>
                                                      : look_up;
    const uint32_t per_block = pass->kind == KEYS_LOOK_UP ? THREADS * BATCH<uint64_t> : THREADS;
    const unsigned blocks = grid_size(rest.length, per_block, ITEM_BLOCKS * ctx->multiprocessors);
    if (blocks) kernel<<<blocks, THREADS, 0, ctx->stream>>>(rest);
    return cudaGetLastError();
}
