// CUB as a peer: its selection for unique, and one reduction for each of the other operations.
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_select.cuh>
#include <cub/version.cuh>
#include <cuda/functional>
#include <cuda_fp16.h>
#include <thrust/iterator/counting_iterator.h>

#include "tests/bench/peer_gpu.hpp"

namespace {

using bench::workspace;

template <class Test> struct as_count {
    Test test;
    template <class T> __device__ int operator()(T x) const { return test(x); }
};

template <class T> struct differs_at {
    const T *a, *b;
    __device__ int operator()(int i) const { return a[i] != b[i]; }
};

template <class T> struct index_if_value {
    const T *a;
    T value;
    int none;
    __device__ int operator()(int i) const { return a[i] == value ? i : none; }
};

// Serves mismatch, which looks for a pair that differs, and adjacent_find, for one that does not.
template <class T> struct index_if_pair {
    const T *a, *b;
    bool same;
    int none;
    __device__ int operator()(int i) const { return (a[i] == b[i]) == same ? i : none; }
};

uint64_t await_answer() {
    CHECK_CUDA(cudaStreamSynchronize(workspace.stream));
    return *workspace.answer;
}

template <class Items, class Merge, class Map>
uint64_t reduce(Items items, size_t n, Merge merge, Map map, int start) {
    size_t bytes = workspace.scratch_bytes;
    bench::check(cub::DeviceReduce::TransformReduce(workspace.scratch, bytes, items,
                                                    workspace.answer, static_cast<int>(n), merge,
                                                    map, start, workspace.stream),
                 "cub::DeviceReduce");
    return await_answer();
}

template <class T> uint64_t count_differences(const T *a, const T *b, size_t n) {
    return reduce(thrust::counting_iterator<int>(0), n, cuda::std::plus<>(), differs_at<T>{a, b},
                  0);
}

template <class IndexIf> uint64_t lowest_index(size_t n, IndexIf index_if) {
    return reduce(thrust::counting_iterator<int>(0), n, cuda::minimum<>(), index_if, index_if.none);
}

struct cub_library {
    using half = __half;

    template <class T, class Test> static uint64_t count_if(const T *a, size_t n, Test test) {
        return reduce(a, n, cuda::std::plus<>(), as_count<Test>{test}, 0);
    }
    template <class T> static uint64_t find(const T *a, size_t n, T value) {
        return lowest_index(n, index_if_value<T>{a, value, static_cast<int>(n)});
    }
    template <class T> static uint64_t equal(const T *a, const T *b, size_t n) {
        return count_differences(a, b, n) == 0;
    }
    template <class T> static uint64_t mismatch(const T *a, const T *b, size_t n) {
        return lowest_index(n, index_if_pair<T>{a, b, false, static_cast<int>(n)});
    }
    template <class T> static uint64_t adjacent_find(const T *a, size_t n) {
        return lowest_index(n - 1, index_if_pair<T>{a, a + 1, true, static_cast<int>(n)});
    }
    template <class T> static uint64_t unique_count(const T *a, size_t n) {
        return 1 + count_differences(a, a + 1, n - 1);
    }
    template <class T> static uint64_t unique_copy(const T *a, size_t n, T *out) {
        size_t bytes = workspace.scratch_bytes;
        bench::check(cub::DeviceSelect::Unique(workspace.scratch, bytes, a, out, workspace.answer,
                                               n, workspace.stream),
                     "cub::DeviceSelect");
        return await_answer();
    }
    template <class T> static uint64_t unique(T *, size_t) { throw bench::no_such_call(); }
};

} // namespace

std::string bench::cub_version() {
    return std::to_string(CUB_MAJOR_VERSION) + "." + std::to_string(CUB_MINOR_VERSION) + "." +
           std::to_string(CUB_SUBMINOR_VERSION);
}

uniqd_status bench::cub_run(const uniqd_job *job, uint64_t *answer, uniqd_error *err) {
    return run<cub_library>(job, answer, err);
}
