// The survey, and the passes over keys in which each thread takes one item at a time.
#include "kernels/cuda/key_batch.cuh"

namespace {

constexpr uint32_t THREADS = 256;
constexpr unsigned SURVEY_BLOCKS = 4, ITEM_BLOCKS = 32; // for each multiprocessor

__device__ uint64_t warp_max(uint64_t value) {
    for (int distance = WARP / 2; distance; distance /= 2)
        value = max(value, __shfl_xor_sync(WHOLE_WARP, value, distance));
    return value;
}

// For a whole warp. Most bring no news, and a read tells them so more cheaply than an atomic.
__device__ void raise_to(uint64_t *highest, uint64_t value) {
    value = warp_max(value);
    if (lane_id() == 0 && value > __ldcg(highest)) atomicMax(for_atomics(highest), value);
}

template <int Width>
__device__ void survey_batch(const key_pass &pass, const field &only, uint64_t index,
                             findings &seen) {
    Key<Width> batch[BATCH<Width>];
    load_batch<Width, THREADS>(pass, index, batch);
    if (only.kind == FIELD_TRUTH || only.kind == FIELD_FLOAT) {
#pragma unroll
        for (const auto bits : batch) survey_value(&only, bits, &seen);
        return;
    }
    to_ordinals<Width>(only, batch);
    Key<Width> low = batch[0], high = batch[0];
#pragma unroll
    for (const auto ordinal : batch) {
        low = min(low, ordinal);
        high = max(high, ordinal);
    }
    seen.not_low = max(seen.not_low, ~uint64_t{low});
    seen.high = max(seen.high, uint64_t{high});
}

template <int Width>
__global__ void __launch_bounds__(THREADS, SURVEY_BLOCKS)
    survey(const __grid_constant__ key_pass pass) {
    constexpr uint32_t TILE = THREADS * BATCH<Width>;
    const field only = narrowed<Width>(pass.word.fields[0]);
    const bool is_aligned = first_field_is_aligned(pass);
    const uint64_t end = pass.start + pass.length;
    findings seen = {};
    for (uint64_t tile = pass.start + blockIdx.x * TILE; tile < end; tile += gridDim.x * TILE) {
        if (is_aligned && tile + TILE <= end) {
            survey_batch<Width>(pass, only, tile + threadIdx.x, seen);
            continue;
        }
#pragma unroll 1
        for (uint64_t index = tile + threadIdx.x; index < min(tile + TILE, end); index += THREADS)
            survey_value(&only, load_number(element_at(&pass, index) + only.offset, Width), &seen);
    }
    raise_to(&pass.findings->not_low, seen.not_low);
    raise_to(&pass.findings->high, seen.high);
    raise_to(&pass.findings->has_unusual, seen.has_unusual);
}

// KEYS_PACK, for whole tiles of one aligned field in their first order.
template <int Width>
__global__ void __launch_bounds__(THREADS, SURVEY_BLOCKS)
    pack_tiles(const __grid_constant__ key_pass pass) {
    constexpr uint32_t TILE = THREADS * BATCH<Width>;
    const field only = narrowed<Width>(pass.word.fields[0]);
    for (uint64_t done = blockIdx.x * TILE; done < pass.length; done += gridDim.x * TILE) {
        const uint64_t index = pass.start + done + threadIdx.x;
        Key<Width> batch[BATCH<Width>];
        load_batch<Width, THREADS>(pass, index, batch);
#pragma unroll
        for (uint32_t i = 0; i < BATCH<Width>; i++)
            pack_item(&pass, index + i * THREADS, field_key(&only, batch[i]));
    }
}

// Gives how many items it has taken on.
uint64_t launch_pack_tiles(const launch_site &site, key_pass pass) {
    const bool is_plain = pass.starts_order && pass.word.field_count == 1 && !pass.word.has_row;
    if (pass.kind != KEYS_PACK || !is_plain || !first_field_is_aligned(pass)) return 0;
    return for_width(pass.word.fields[0].width, [&](auto known) {
        constexpr int WIDTH = decltype(known)::value;
        constexpr uint32_t TILE = THREADS * BATCH<WIDTH>;
        pass.length -= pass.length % TILE;
        const unsigned blocks = blocks_for(pass.length, TILE, SURVEY_BLOCKS * site.multiprocessors);
        if (blocks) pack_tiles<WIDTH><<<blocks, THREADS, 0, site.stream>>>(pass);
        return pass.length;
    });
}

// A warp's items are 32 neighbours, from a multiple of 32, and its lanes stay together.
template <key_pass_kind Kind>
__global__ void __launch_bounds__(THREADS) each_item(const __grid_constant__ key_pass pass) {
    const uint64_t end = pass.start + pass.length;
    place_cursor cursor = {};
    for (uint64_t item = pass.start + blockIdx.x * THREADS + threadIdx.x; item - lane_id() < end;
         item += gridDim.x * THREADS) {
        if constexpr (Kind == KEYS_MARK) {
            const uint32_t heads =
                __ballot_sync(WHOLE_WARP, item < end && item_is_head(&pass, item));
            if (lane_id() == 0 && heads)
                atomicOr(reinterpret_cast<uint32_t *>(pass.marks.words) + item / WARP, heads);
        } else if (item >= end) {
            break;
        } else if constexpr (Kind == KEYS_PACK) {
            pack_item(&pass, item, element_key(&pass, &cursor.row, element_to_pack(&pass, item)));
        } else if constexpr (Kind == KEYS_EMIT) {
            if (is_marked(&pass, item))
                emit_item(&pass, &cursor.row, item, rank_of(&pass.marks, item));
            if (item == end - 1) pass.findings->emitted = rank_of(&pass.marks, end);
        } else if constexpr (Kind == KEYS_PLACE) {
            place_item(&pass, &cursor, item, rank_of(&pass.marks, item + 1));
        } else {
            look_up(&pass, item, pass.bins.counts ? element_key(&pass, &cursor.row, item) : 0);
        }
    }
}

} // namespace

cudaError_t launch_survey(const launch_site *site, const key_pass *pass) {
    for_width(pass->word.fields[0].width, [&](auto known) {
        constexpr int WIDTH = decltype(known)::value;
        const unsigned blocks =
            blocks_for(pass->length, THREADS * BATCH<WIDTH>, SURVEY_BLOCKS * site->multiprocessors);
        survey<WIDTH><<<blocks, THREADS, 0, site->stream>>>(*pass);
    });
    return cudaGetLastError();
}

cudaError_t launch_key_items(const launch_site *site, const key_pass *pass) {
    const auto kernel = pass->kind == KEYS_PACK    ? each_item<KEYS_PACK>
                        : pass->kind == KEYS_MARK  ? each_item<KEYS_MARK>
                        : pass->kind == KEYS_EMIT  ? each_item<KEYS_EMIT>
                        : pass->kind == KEYS_PLACE ? each_item<KEYS_PLACE>
                                                   : each_item<KEYS_LOOK_UP>;
    key_pass rest = *pass;
    const uint64_t taken = launch_pack_tiles(*site, rest);
    rest.start += taken;
    rest.length -= taken;
    const unsigned blocks = blocks_for(rest.length, THREADS, ITEM_BLOCKS * site->multiprocessors);
    if (blocks) kernel<<<blocks, THREADS, 0, site->stream>>>(rest);
    return cudaGetLastError();
}
