// A program as a kernel's predicate; compiled only by NVRTC. kernel_source() defines passes() and:
//   SOURCE, ALIGNMENT, A_TYPE, B_TYPE, AUX, HAS_SEGMENTS    as in struct program_use
//   SIZE, CONSTANT_COUNT    as in struct program_facts
//   WIDTH                   of elements that are loaded as vectors, or else 0
//   A_SIZE, B_SIZE          of each side's, of which one may be less than that
//   COPIES                  how many inlined copies of passes() keep compilation short
#pragma once

#include "kernels/cuda/primitives/vector.cuh"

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

template <class In> __device__ inline bool evaluate(In x, In other, const uint64_t *constants) {
    return SOURCE == SOURCE_NEIGHBOURS ? passes(other, x, constants) : passes(x, other, constants);
}

template <int Width>
__device__ __noinline__ bool evaluate_outlined(InRegister<Width> x, InRegister<Width> other,
                                               const uint64_t *constants) {
    return evaluate(x, other, constants);
}

template <int Width> struct ProgramPredicate {
    const uint64_t *constants;
    __device__ void operator()(const Stripes<Width> &stripes, const Stripes<Width> &others,
                               Masks &masks) const {
#pragma unroll
        for (int s = 0; s < STRIPES; s++)
            masks[s] = Scalar<Width>::mask([&](int i) {
                const InRegister<Width> x{stripes[s].elements[i]}, other{others[s].elements[i]};
                if constexpr (COPIES < STRIPES * PER_VECTOR<Width>)
                    return evaluate_outlined(x, other, constants);
                else return evaluate(x, other, constants);
            });
    }
};
