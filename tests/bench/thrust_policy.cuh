// Thrust's fastest policy: no needless wait, and temporary storage from scratch that exists
// already. Include it before any of Thrust's headers.
#pragma once

// Thrust picks 32-bit offsets at these sizes anyway; this spares compiling the 64-bit kernels too.
#define THRUST_FORCE_32_BIT_OFFSET_TYPE

#include <thrust/system/cuda/execution_policy.h>

#include "tests/bench/gpu_workspace.hpp"

namespace bench {

// Hands out the scratch from its start, and starts over once all of it is back.
class scratch_allocator {
    size_t used = 0, blocks = 0;

public:
    using value_type = char;

    char *allocate(size_t bytes) {
        const size_t alignment = 256, start = used;
        if (start + bytes > workspace.scratch_bytes) throw std::bad_alloc();
        used += (bytes + alignment - 1) / alignment * alignment;
        blocks++;
        return workspace.scratch + start;
    }
    void deallocate(char *, size_t) {
        if (--blocks == 0) used = 0;
    }
};

inline scratch_allocator scratch;

// Each call returns a value from the GPU, so it waits for the stream without being asked to.
inline auto thrust_policy() { return thrust::cuda::par_nosync(scratch).on(workspace.stream); }

} // namespace bench
