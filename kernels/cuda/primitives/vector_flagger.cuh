// A Flagger for reduce() that loads packed elements as 16-byte vectors, from any alignment.
#pragma once

#include "kernels/cuda/primitives/vector.cuh"

// The 16 bytes that start `skew` bytes into `low`.
__device__ inline uint4 realign(uint4 low, uint4 high, uint32_t skew) {
    uint32_t words[8] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
#pragma unroll
    for (int i = 0; i < 6; i++) words[i] = skew & 8 ? words[i + 2] : words[i];
#pragma unroll
    for (int i = 0; i < 5; i++) words[i] = skew & 4 ? words[i + 1] : words[i];
#pragma unroll
    for (int i = 0; i < 4; i++) words[i] = __funnelshift_r(words[i], words[i + 1], 8 * skew);
    return {words[0], words[1], words[2], words[3]};
}

// Fresh bypasses L1, which may hold stale input in a persistent kernel.
template <bool Fresh, class T> __device__ inline T load_input(const T *from) {
    return Fresh ? __ldcg(from) : __ldg(from);
}

// Reads no aligned vector that lies wholly outside the array.
template <int Width, bool Full, bool Fresh = false>
__device__ void load_stripes(const void *array, uint32_t first, uint32_t length,
                             Stripes<Width> &stripes) {
    const uint32_t skew = uintptr_t(array) % VECTOR_BYTES;
    const uint4 *vectors = reinterpret_cast<const uint4 *>(static_cast<const char *>(array) - skew);
    const uint32_t last = (skew + length * Width - 1) / VECTOR_BYTES;
    const uint32_t start = first / PER_VECTOR<Width>;
    const auto load = [&](uint32_t step) {
        return load_input<Fresh>(Full ? vectors + start + step : vectors + min(start + step, last));
    };
#pragma unroll
    for (int s = 0; s < STRIPES; s++) stripes[s].whole = load(s * REDUCE_THREADS);
    if (skew == 0) return;
#pragma unroll
    for (int s = 0; s < STRIPES; s++)
        stripes[s].whole = realign(stripes[s].whole, load(s * REDUCE_THREADS + 1), skew);
}

template <source Source, int Width, class Predicate, bool Fresh = false> struct VectorFlagger {
    static constexpr uint32_t SPAN = PER_VECTOR<Width>;
    static constexpr bool HAS_FULL_PATH = true;
    const slice &work;
    const Predicate pred;

    template <bool Full, class Reducer>
    __device__ void masks(uint32_t first, Masks &out, Reducer &&reducer) const {
        const uint32_t length = work.length;
        const auto start_of = [&](int s) { return first + s * REDUCE_THREADS * SPAN; };
        const bool is_first = Source == SOURCE_NEIGHBOURS && first == 0 && !work.has_previous;

        Element<Width> before[STRIPES] = {};
        if (Source == SOURCE_NEIGHBOURS) {
            const auto *earlier = static_cast<const Element<Width> *>(work.a) - 1 + first;
#pragma unroll
            for (int s = 0; s < STRIPES; s++)
                if ((Full || start_of(s) < length) && (s || !is_first))
                    before[s] = load_input<Fresh>(earlier + s * REDUCE_THREADS * SPAN);
        }
        Vector<Width> a[STRIPES], b[STRIPES];
        load_stripes<Width, Full, Fresh>(work.a, first, length, a);
        if (Source == SOURCE_PAIR) load_stripes<Width, Full, Fresh>(work.b, first, length, b);

#pragma unroll
        for (int s = 0; s < STRIPES; s++)
            if (Source == SOURCE_NEIGHBOURS) b[s] = predecessors(a[s], before[s]);

        pred(a, Source == SOURCE_ELEMENT ? a : b, out);
        out[0] |= is_first;
#pragma unroll
        for (int s = 0; s < STRIPES; s++) {
            const uint32_t mask = out[s] ^ (work.predicate.negate ? ALL_FLAGS<Width> : 0);
            out[s] = Full ? mask : mask & mask_before<Width>(start_of(s), length);
        }
        if (Source == SOURCE_PAIR) reducer.filter(a, b, out);
    }
};
