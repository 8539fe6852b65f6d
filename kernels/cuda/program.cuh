// How a kernel calls a program, which only NVRTC compiles. Before this come passes(), and
//   SOURCE, ALIGNMENT, A_TYPE, B_TYPE, EXTRAS    as in struct program_use
//   SIZE, CONSTANT_COUNT    as in struct program_facts
//   WIDTH                   of elements that are read as vectors, or else 0
//   COPIES                  how many copies of passes() compile soon enough
#pragma once

#include "kernels/cuda/vector.cuh"

struct Constants {
    uint64_t values[CONSTANT_COUNT ? CONSTANT_COUNT : 1];
};

template <int Width> struct InRegister {
    Element<Width> value;
    template <class T, int Offset> __device__ T bits() const { return T(value >> 8 * Offset); }
};

template <bool IsGlobal> struct InMemory {
    const char *start;
    __device__ InMemory moved(int bytes) const { return {start + bytes}; }
    template <class T, int Offset> __device__ T bits() const {
        if constexpr (ALIGNMENT % sizeof(T) == 0 && Offset % sizeof(T) == 0) {
            const T *at = reinterpret_cast<const T *>(start + Offset);
            return IsGlobal ? __ldg(at) : *at;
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

template <int Width>
__device__ __noinline__ bool verdict_apart(InRegister<Width> x, InRegister<Width> other,
                                           const uint64_t *constants) {
    return verdict(x, other, constants);
}

template <int Width> struct ProgramJudge {
    const uint64_t *constants;
    __device__ void operator()(const Vector<Width> (&rows)[ROWS],
                               const Vector<Width> (&others)[ROWS], uint32_t (&masks)[ROWS]) const {
#pragma unroll
        for (int row = 0; row < ROWS; row++)
            masks[row] = Single<Width>::mask([&](int i) {
                const InRegister<Width> x{rows[row].elements[i]}, other{others[row].elements[i]};
                if constexpr (COPIES < ROWS * PER_VECTOR<Width>)
                    return verdict_apart(x, other, constants);
                else return verdict(x, other, constants);
            });
    }
};
