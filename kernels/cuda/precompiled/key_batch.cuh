// Loading a batch of keys for each thread, so that it has several loads in flight.
//
// Batches are warp-striped: a lane has every WARP-th element from its index on.
#pragma once

#include "kernels/cuda/precompiled/dispatch.cuh"
#include "kernels/cuda/primitives/vector.cuh"
#include "kernels/cuda/primitives/warp.cuh"
#include "kernels/passes/key_items.h"

template <int Width> using Register = std::conditional_t<Width == 8, uint64_t, uint32_t>;
template <class Key> constexpr uint32_t BATCH = 64 / sizeof(Key);

__device__ inline unsigned long long *for_atomics(uint64_t *number) {
    return reinterpret_cast<unsigned long long *>(number);
}

// Where this thread's batch starts, in a tile that has one for each thread of the block.
template <uint32_t Length> __device__ inline uint32_t batch_start() {
    return warp_id() * WARP * Length + lane_id();
}

// Whether the key, apart from its row, is one aligned field.
__host__ __device__ inline bool loads_in_batches(const key_pass &pass) {
    const key_field &only = pass.word.fields[0];
    const uintptr_t addresses = (uintptr_t(pass.input.data) + only.offset) | pass.input.stride;
    return pass.word.field_count == 1 && (addresses & (only.width - 1)) == 0;
}

// Calls use(field, i, bits) for each element of a batch, specialized by width and kind.
template <int Width, uint32_t Length, class Use>
__device__ inline void visit_batch(const key_pass &pass, uint64_t index, Use use) {
    key_field only = pass.word.fields[0];
    only.sign = Element<Width>(only.sign);
    only.nan_above = Element<Width>(only.nan_above);
    const char *from = element_at(&pass, index) + only.offset;
    Register<Width> batch[Length];
    const auto load = [&](int64_t stride) {
#pragma unroll
        for (uint32_t i = 0; i < Length; i++)
            batch[i] = __ldg(reinterpret_cast<const Element<Width> *>(from + i * WARP * stride));
    };
    const auto visit = [&](uint8_t kind) {
        only.kind = kind;
#pragma unroll
        for (uint32_t i = 0; i < Length; i++) use(only, i, batch[i]);
    };
    if (pass.input.stride == Width) load(Width);
    else load(pass.input.stride);
    if (only.kind == FIELD_INTEGER) visit(FIELD_INTEGER);
    else if (Width == 1 && only.kind == FIELD_TRUTH) visit(FIELD_TRUTH);
    else if (Width == 8 && only.kind == FIELD_TIME) visit(FIELD_TIME);
    else if (only.kind == FIELD_FLOAT) visit(FIELD_FLOAT);
    else visit(FIELD_FLOAT_BITS);
}

// field_key() of a batch, in arithmetic no wider than the field.
template <class Key, uint32_t Length>
__device__ inline void load_keys(const key_pass &pass, uint64_t index, Key (&keys)[Length]) {
    for_width(pass.word.fields[0].width, [&](auto known) {
        constexpr int WIDTH = decltype(known)::value;
        using R = Register<WIDTH>;
        constexpr uint32_t AT_ONCE = Length > 2 * BATCH<R> ? Length / 2 : Length;
#pragma unroll
        for (uint32_t done = 0; done < Length; done += AT_ONCE)
            visit_batch<WIDTH, AT_ONCE>(
                pass, index + done * WARP, [&](const key_field &only, uint32_t i, R bits) {
                    keys[done + i] = Key(min(R(ordinal_of(&only, bits) - only.low), R(only.span)));
                });
    });
}

// element_key() of a batch, padded with 0 past the end of the pass. Returns the unpadded count.
template <class Key, uint32_t Length>
__device__ inline uint32_t load_any_keys(const key_pass &pass, row_cursor &row, uint64_t index,
                                         Key (&keys)[Length]) {
    const uint64_t end = pass.start + pass.length, last = index + (Length - 1) * WARP;
    if (last < end && loads_in_batches(pass)) {
        const Key row_bits = Key(row_key(&pass, &row, index));
        if (!pass.word.has_row || last < row.end) {
            load_keys(pass, index, keys);
            if (!row_bits) return Length;
#pragma unroll
            for (Key &key : keys) key |= row_bits;
            return Length;
        }
    }
    Key slow[Length]; // separate, since dynamic indexing puts it in local memory
    uint32_t count = 0;
#pragma unroll 1
    for (uint32_t i = 0; i < Length; i++, index += WARP) {
        slow[i] = index < end ? Key(element_key(&pass, &row, index)) : 0;
        count += index < end;
    }
#pragma unroll
    for (uint32_t i = 0; i < Length; i++) keys[i] = slow[i];
    return count;
}
