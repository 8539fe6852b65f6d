// The scan kernel for a program, which only NVRTC compiles. Before this come passes(), and
//   SOURCE, ALIGNMENT, CONSTANT_COUNT    as in struct program_use and struct program_facts
//   WIDTH                                of elements that are read as vectors, or else 0
//   IS_SHORT                             whether several copies of passes() compile soon enough
#pragma once

#include "kernels/cuda/scan.cuh"
#include "kernels/cuda/vector_tester.cuh"

struct Constants {
    uint64_t values[CONSTANT_COUNT ? CONSTANT_COUNT : 1];
};

template <int Width> struct InRegister {
    Element<Width> value;
    template <class T, int Offset> __device__ T bits() const { return T(value >> 8 * Offset); }
};

struct InMemory {
    const char *start;
    __device__ InMemory moved(int bytes) const { return {start + bytes}; }
    template <class T, int Offset> __device__ T bits() const {
        if constexpr (ALIGNMENT % sizeof(T) == 0 && Offset % sizeof(T) == 0) {
            return __ldg(reinterpret_cast<const T *>(start + Offset));
        } else {
            using Half = Element<sizeof(T) / 2>;
            return bits<Half, Offset>() | T(bits<Half, Offset + sizeof(Half)>())
                                              << 8 * sizeof(Half);
        }
    }
};

template <class In> __device__ inline bool verdict(In x, In other, const uint64_t *constants) {
    return SOURCE == SOURCE_NEIGHBOURS ? passes(other, x, constants) : passes(x, other, constants);
}

template <int Width> struct ProgramJudge {
    const uint64_t *constants;
    __device__ void operator()(const Vector<Width> (&rows)[ROWS],
                               const Vector<Width> (&others)[ROWS], uint32_t (&masks)[ROWS]) const {
#pragma unroll
        for (int row = 0; row < ROWS; row++)
            masks[row] = Single<Width>::mask([&](int i) {
                return verdict<InRegister<Width>>({rows[row].elements[i]},
                                                  {others[row].elements[i]}, constants);
            });
    }
};

// For any size and stride: a thread takes one element from each row.
struct ElementTester {
    static constexpr uint32_t SPAN = 1;
    static constexpr bool TELLS_WHOLE = false;
    const slice &work;
    const uint64_t *constants;

    __device__ bool test(uint32_t index) const {
        const char *x = static_cast<const char *>(work.a) + index * work.a_stride;
        const char *other = SOURCE == SOURCE_PAIR
                                ? static_cast<const char *>(work.b) + index * work.b_stride
                                : x - work.a_stride;
        const bool opens = SOURCE == SOURCE_NEIGHBOURS && index == 0 && !work.has_previous;
        return (verdict<InMemory>({x}, {opens ? x : other}, constants) | opens) != work.test.negate;
    }

    template <bool Whole> __device__ void masks(uint32_t first, uint32_t (&out)[ROWS]) const {
        const uint32_t last = work.length - 1;
        uint32_t bits = 0;
#pragma unroll(IS_SHORT ? ROWS : 1)
        for (uint32_t row = 0, index = first; row < ROWS; row++, index += SCAN_THREADS)
            bits |= (test(min(index, last)) & (index <= last)) << row;
#pragma unroll
        for (int row = 0; row < ROWS; row++) out[row] = bits >> row & 1;
    }
};

template <int Width>
__device__ inline void scan_with(const launch &job, const uint64_t *constants) {
    if constexpr (Width == 0) scan(job, ElementTester{job.slice, constants});
    else
        scan(job, VectorTester<source(SOURCE), Width, ProgramJudge<Width>>{job.slice, {constants}});
}

extern "C" __global__ void __launch_bounds__(SCAN_THREADS, 4)
    scan_program(const __grid_constant__ launch job, const __grid_constant__ Constants constants) {
    scan_with<WIDTH>(job, constants.values);
}
