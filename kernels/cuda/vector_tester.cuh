// A Tester for scan() that reads packed elements 16 bytes at a time, from any start.
#pragma once

#include "kernels/cuda/vector.cuh"

// The 16 bytes that start `skew` bytes into `low`.
__device__ inline uint4 straddle(uint4 low, uint4 high, uint32_t skew) {
    uint32_t words[8] = {low.x, low.y, low.z, low.w, high.x, high.y, high.z, high.w};
#pragma unroll
    for (int i = 0; i < 6; i++) words[i] = skew & 8 ? words[i + 2] : words[i];
#pragma unroll
    for (int i = 0; i < 5; i++) words[i] = skew & 4 ? words[i + 1] : words[i];
#pragma unroll
    for (int i = 0; i < 4; i++) words[i] = __funnelshift_r(words[i], words[i + 1], 8 * skew);
    return {words[0], words[1], words[2], words[3]};
}

// Fresh is for a kernel that outlives what it read before, which L1 may still hold.
template <bool Fresh, class T> __device__ inline T load_input(const T *from) {
    return Fresh ? __ldcg(from) : __ldg(from);
}

// Reads no aligned vector that lies wholly outside the array.
template <int Width, bool Whole, bool Fresh = false>
__device__ void load_rows(const void *array, uint32_t first, uint32_t length,
                          Vector<Width> (&rows)[ROWS]) {
    const uint32_t skew = uintptr_t(array) % VECTOR_BYTES;
    const uint4 *vectors = reinterpret_cast<const uint4 *>(static_cast<const char *>(array) - skew);
    const uint32_t last = (skew + length * Width - 1) / VECTOR_BYTES;
    const uint32_t start = first / PER_VECTOR<Width>;
    const auto load = [&](uint32_t step) {
        return load_input<Fresh>(Whole ? vectors + start + step
                                       : vectors + min(start + step, last));
    };
#pragma unroll
    for (int row = 0; row < ROWS; row++) rows[row].whole = load(row * SCAN_THREADS);
    if (skew == 0) return;
#pragma unroll
    for (int row = 0; row < ROWS; row++)
        rows[row].whole = straddle(rows[row].whole, load(row * SCAN_THREADS + 1), skew);
}

template <source Source, int Width, class Judge, bool Fresh = false> struct VectorTester {
    static constexpr uint32_t SPAN = PER_VECTOR<Width>;
    static constexpr bool TELLS_WHOLE = true;
    const slice &work;
    const Judge judge;

    template <bool Whole, class Weigher>
    __device__ void masks(uint32_t first, uint32_t (&out)[ROWS], Weigher &&weigher) const {
        const uint32_t length = work.length;
        const auto start_of = [&](int row) { return first + row * SCAN_THREADS * SPAN; };
        const bool opens = Source == SOURCE_NEIGHBOURS && first == 0 && !work.has_previous;

        Element<Width> before[ROWS] = {};
        if (Source == SOURCE_NEIGHBOURS) {
            const auto *earlier = static_cast<const Element<Width> *>(work.a) - 1 + first;
#pragma unroll
            for (int row = 0; row < ROWS; row++)
                if ((Whole || start_of(row) < length) && (row || !opens))
                    before[row] = load_input<Fresh>(earlier + row * SCAN_THREADS * SPAN);
        }
        Vector<Width> a[ROWS], b[ROWS];
        load_rows<Width, Whole, Fresh>(work.a, first, length, a);
        if (Source == SOURCE_PAIR) load_rows<Width, Whole, Fresh>(work.b, first, length, b);

#pragma unroll
        for (int row = 0; row < ROWS; row++)
            if (Source == SOURCE_NEIGHBOURS) b[row] = predecessors(a[row], before[row]);

        judge(a, Source == SOURCE_ELEMENT ? a : b, out);
        out[0] |= opens;
#pragma unroll
        for (int row = 0; row < ROWS; row++) {
            const uint32_t mask = out[row] ^ (work.predicate.negate ? FULL_MASK<Width> : 0);
            out[row] = Whole ? mask : mask & mask_before<Width>(start_of(row), length);
        }
        if (Source == SOURCE_PAIR) weigher.see(a, b, out);
    }
};
