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

// A thread's vector of each stripe, from `start` on. Stripes from Guarded on may pass the array's
// end, which is so many bytes after `vectors`, and read nothing there.
template <int Guarded, bool Fresh, class Use>
__device__ inline void load_vectors(const uint4 *vectors, uint32_t start, uint32_t end, Use use) {
    const uint32_t whole = end / VECTOR_BYTES, to_partial = whole - start;
    uint4 loaded[STRIPES];
#pragma unroll
    for (int s = 0; s < STRIPES; s++)
        loaded[s] = s < Guarded || start + s * REDUCE_THREADS < whole
                        ? load_input<Fresh>(vectors + start + s * REDUCE_THREADS)
                        : uint4{};
    if (Guarded < STRIPES && end % VECTOR_BYTES && to_partial % REDUCE_THREADS == 0 &&
        to_partial < STRIPES * REDUCE_THREADS) {
        const uint4 partial = load_partial(vectors + whole, end % VECTOR_BYTES);
#pragma unroll
        for (int s = Guarded; s < STRIPES; s++)
            if (to_partial == s * REDUCE_THREADS) loaded[s] = partial;
    }
#pragma unroll
    for (int s = 0; s < STRIPES; s++) use(s, loaded[s]);
}

template <int Width, bool Full, bool Fresh = false>
__device__ void load_stripes(const void *array, uint32_t first, uint32_t length,
                             Stripes<Width> &stripes) {
    const uint32_t skew = uintptr_t(array) % VECTOR_BYTES;
    const uint4 *vectors = reinterpret_cast<const uint4 *>(static_cast<const char *>(array) - skew);
    const uint32_t start = first / PER_VECTOR<Width>, end = skew + length * Width;
    load_vectors<Full ? STRIPES : 0, Fresh>(vectors, start, end,
                                            [&](int s, uint4 low) { stripes[s].whole = low; });
    if (skew == 0) return;
    load_vectors<Full ? STRIPES - 1 : 0, Fresh>(vectors, start + 1, end, [&](int s, uint4 high) {
        stripes[s].whole = realign(stripes[s].whole, high, skew);
    });
}

// The same for aligned elements of so many bytes, each of which is widened with zeros.
template <int Size, int Width, bool Full, bool Fresh>
__device__ void load_widened(const void *array, uint32_t first, uint32_t length,
                             Stripes<Width> &stripes) {
    if constexpr (Size == Width) {
        load_stripes<Width, Full, Fresh>(array, first, length, stripes);
    } else {
        constexpr uint32_t SPAN = PER_VECTOR<Width>;
        using Packed = Element<Size * SPAN>;
        const bool is_packed = Full && uintptr_t(array) % sizeof(Packed) == 0;
        Packed packed[STRIPES] = {};
#pragma unroll
        for (uint32_t s = 0, start = first; s < STRIPES; s++, start += REDUCE_THREADS * SPAN) {
            const auto *from = static_cast<const Element<Size> *>(array) + start;
            if (is_packed) packed[s] = __ldg(reinterpret_cast<const Packed *>(from));
#pragma unroll
            for (uint32_t i = 0; i < SPAN; i++)
                if (!is_packed && start + i < length)
                    packed[s] |= Packed(__ldg(from + i)) << 8 * Size * i;
        }
#pragma unroll
        for (int s = 0; s < STRIPES; s++)
#pragma unroll
            for (uint32_t i = 0; i < SPAN; i++)
                stripes[s].elements[i] = Element<Size>(packed[s] >> 8 * Size * i);
    }
}

// One side of a pair may have narrower elements.
template <source Source, int Width, class Predicate, bool Fresh = false, int ASize = Width,
          int BSize = Width>
struct VectorFlagger {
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
        load_widened<ASize, Width, Full, Fresh>(work.a, first, length, a);
        if (Source == SOURCE_PAIR)
            load_widened<BSize, Width, Full, Fresh>(work.b, first, length, b);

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
        if (Source == SOURCE_PAIR) reducer.template observe<SPAN>(a, b);
    }
};

// For reduce(), with the slice's own predicate.
template <source Source, int Width> struct PrecompiledFlaggers {
    __device__ auto operator()(const slice &work) const {
        return VectorFlagger<Source, Width, PrecompiledPredicate<Source>>{work, {work.predicate}};
    }
};
