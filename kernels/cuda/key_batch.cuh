// Reading one field of many elements at once, so that a thread has several loads in flight.
#pragma once

#include <algorithm>
#include <type_traits>

#include "kernels/cuda/dispatch.cuh"
#include "kernels/cuda/distinct.h"
#include "kernels/cuda/warp.cuh"
#include "kernels/distinct/items.h"

template <int Width> constexpr uint32_t BATCH = Width == 8 ? 8 : 16;
template <int Width> using Key = std::conditional_t<Width == 8, uint64_t, uint32_t>;
template <int Width>
using Stored =
    std::conditional_t<Width == 1, uint8_t, std::conditional_t<Width == 2, uint16_t, Key<Width>>>;

__device__ inline unsigned long long *for_atomics(uint64_t *number) {
    return reinterpret_cast<unsigned long long *>(number);
}

__host__ __device__ inline bool first_field_is_aligned(const key_pass &pass) {
    const field &only = pass.word.fields[0];
    return ((uintptr_t(pass.input.data) + only.offset) | pass.input.stride) % only.width == 0;
}

// The first field, which is aligned, of every Threads-th element from `index` on.
template <int Width, uint32_t Threads>
__device__ inline void load_batch(const key_pass &pass, uint64_t index,
                                  Key<Width> (&out)[BATCH<Width>]) {
    const char *from = element_at(&pass, index) + pass.word.fields[0].offset;
    const auto load = [&](int64_t stride) {
#pragma unroll
        for (uint32_t i = 0; i < BATCH<Width>; i++)
            out[i] = __ldg(reinterpret_cast<const Stored<Width> *>(from + i * Threads * stride));
    };
    if (pass.input.stride == Width) load(Width);
    else load(pass.input.stride);
}

// Turns a batch's bits into ordinals. Integers, the usual case, get a loop of their own.
template <int Width>
__device__ inline void to_ordinals(const field &only, Key<Width> (&batch)[BATCH<Width>]) {
    if (only.kind == FIELD_INTEGER) {
#pragma unroll
        for (auto &bits : batch) bits = Key<Width>(ordinal_of(&only, bits));
    } else {
#pragma unroll
        for (auto &bits : batch) bits = Key<Width>(ordinal_of(&only, bits));
    }
}

// A copy of which the compiler knows how few bits its numbers have.
template <int Width> __device__ inline field narrowed(field only) {
    only.sign = Stored<Width>(only.sign);
    only.infinity = Stored<Width>(only.infinity);
    return only;
}

inline unsigned blocks_for(uint64_t length, uint64_t per_block, unsigned most) {
    return unsigned(std::min<uint64_t>((length + per_block - 1) / per_block, most));
}
