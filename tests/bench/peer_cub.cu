// CUB as a peer: its own algorithm for what writes an array, and one reduction for the rest.
#include <cub/block/block_scan.cuh>
#include <cub/device/device_histogram.cuh>
#include <cub/device/device_reduce.cuh>
#include <cub/device/device_run_length_encode.cuh>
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

template <class T, class U> struct differs_at {
    const T *a;
    const U *b;
    __device__ int operator()(int i) const { return a[i] != b[i]; }
};

struct is_far_at {
    const float *a, *b;
    bench::is_close close;
    __device__ int operator()(int i) const { return !close(a[i], b[i]); }
};

template <class T> struct has_value_at {
    const T *a;
    int step;
    T value;
    __device__ int operator()(int i) const { return a[i * step] == value; }
};

using differences = bench::differences<unsigned>;

struct differences_at {
    const float *a, *b;
    unsigned n;
    __device__ differences operator()(int i) const { return differences::of(a[i], b[i], i, n); }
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

// Runs algorithm(scratch, its size, where the answer goes), and waits for the answer.
template <class Answer = int, class Algorithm> Answer await(const char *name, Algorithm algorithm) {
    static_assert(sizeof(Answer) <= bench::answer_bytes);
    size_t bytes = workspace.scratch_bytes;
    Answer *answer = static_cast<Answer *>(workspace.answer);
    bench::check(algorithm(workspace.scratch, bytes, answer), name);
    CHECK_CUDA(cudaStreamSynchronize(workspace.stream));
    return *answer;
}

template <class Items, class Merge, class Map, class Answer>
Answer reduce(Items items, size_t n, Merge merge, Map map, Answer start) {
    return await<Answer>("cub::DeviceReduce", [&](void *scratch, size_t &bytes, Answer *answer) {
        return cub::DeviceReduce::TransformReduce(scratch, bytes, items, answer,
                                                  static_cast<int>(n), merge, map, start,
                                                  workspace.stream);
    });
}

template <class At, class Sum = int> Sum sum_over_indices(size_t n, At at, Sum start = 0) {
    return reduce(thrust::counting_iterator<int>(0), n, cuda::std::plus<>(), at, start);
}

template <class T, class U> uint64_t count_differences(const T *a, const U *b, size_t n) {
    return sum_over_indices(n, differs_at<T, U>{a, b});
}

template <class IndexIf> uint64_t lowest_index(size_t n, IndexIf index_if) {
    return reduce(thrust::counting_iterator<int>(0), n, cuda::minimum<>(), index_if, index_if.none);
}

constexpr int listing_threads = 1024;

// Turns a histogram into distinct's outputs. One block is enough for so few bins.
template <class T>
__global__ void __launch_bounds__(listing_threads)
    list_bins(const int *bins, int bin_count, T *values, int64_t *counts, int *answer) {
    using scan = cub::BlockScan<int, listing_threads>;
    __shared__ typename scan::TempStorage storage;
    int listed = 0;
    for (int start = 0; start < bin_count; start += listing_threads) {
        const int bin = start + threadIdx.x, count = bin < bin_count ? bins[bin] : 0;
        int place, total;
        scan(storage).ExclusiveSum(count ? 1 : 0, place, total);
        if (count) {
            values[listed + place] = static_cast<T>(bin);
            counts[listed + place] = count;
        }
        listed += total;
        __syncthreads();
    }
    if (threadIdx.x == 0) *answer = listed;
}

// Past this, the bins that CUB keeps for each block take more memory than the input.
constexpr int most_bins = 65536;

template <class T>
uint64_t histogram(const T *a, size_t n, int bin_count, T *out, int64_t *counts) {
    int *bins = reinterpret_cast<int *>(workspace.scratch);
    const size_t bins_bytes = most_bins * sizeof *bins;
    const auto fill_bins = [&](void *scratch, size_t &bytes) {
        return cub::DeviceHistogram::HistogramEven(scratch, bytes, a, bins, bin_count + 1, 0,
                                                   bin_count, static_cast<int>(n),
                                                   workspace.stream);
    };
    size_t needed = 0;
    CHECK_CUDA(fill_bins(nullptr, needed));
    if (bins_bytes + needed > workspace.scratch_bytes) throw bench::no_such_call();
    return await("cub::DeviceHistogram", [&](char *scratch, size_t &, int *answer) {
        CHECK_CUDA(fill_bins(scratch + bins_bytes, needed));
        list_bins<<<1, listing_threads, 0, workspace.stream>>>(bins, bin_count, out, counts,
                                                               answer);
        return cudaGetLastError();
    });
}

struct cub_library : bench::empty_library {
    using half = __half;

    template <class T, class Test> static uint64_t count_if(const T *a, size_t n, Test test) {
        return reduce(a, n, cuda::std::plus<>(), as_count<Test>{test}, 0);
    }
    template <class T> static uint64_t find(const T *a, size_t n, T value) {
        return lowest_index(n, index_if_value<T>{a, value, static_cast<int>(n)});
    }
    template <class T> static uint64_t count_strided(const T *a, size_t n, size_t step, T value) {
        return sum_over_indices(n, has_value_at<T>{a, static_cast<int>(step), value});
    }
    static uint64_t allclose(const float *a, const float *b, size_t n, bench::is_close close) {
        return sum_over_indices(n, is_far_at{a, b, close}) == 0;
    }
    static uint64_t diff(const float *a, const float *b, size_t n, errors &found) {
        const auto length = static_cast<unsigned>(n);
        return sum_over_indices(n, differences_at{a, b, length}, differences::none(length))
            .report(found);
    }
    template <class T, class U> static uint64_t equal(const T *a, const U *b, size_t n) {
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
        return await("cub::DeviceSelect", [&](void *scratch, size_t &bytes, int *answer) {
            return cub::DeviceSelect::Unique(scratch, bytes, a, out, answer, n, workspace.stream);
        });
    }
    template <class T, class Test> static uint64_t select(const T *a, size_t n, T *out, Test test) {
        return await("cub::DeviceSelect", [&](void *scratch, size_t &bytes, int *answer) {
            return cub::DeviceSelect::If(scratch, bytes, a, out, answer, n, test, workspace.stream);
        });
    }
    template <class T> static uint64_t run_lengths(const T *a, size_t n, T *out, int32_t *lengths) {
        return await("cub::DeviceRunLengthEncode", [&](void *scratch, size_t &bytes, int *answer) {
            return cub::DeviceRunLengthEncode::Encode(scratch, bytes, a, out, lengths, answer,
                                                      static_cast<int>(n), workspace.stream);
        });
    }
    template <class T, class Carry>
    static uint64_t unique_by_key(const T *a, Carry carry, size_t n, T *out, int32_t *carried) {
        return await("cub::DeviceSelect", [&](void *scratch, size_t &bytes, int *answer) {
            return cub::DeviceSelect::UniqueByKey(scratch, bytes, a, carry, out, carried, answer,
                                                  static_cast<int>(n), workspace.stream);
        });
    }
    template <class T>
    static uint64_t first_indices(const T *a, size_t n, T *out, int32_t *firsts) {
        return unique_by_key(a, thrust::counting_iterator<int32_t>(0), n, out, firsts);
    }
    template <class T>
    static uint64_t distinct(const T *a, size_t n, T *out, int64_t *counts, const question &asked) {
        if constexpr (std::is_integral_v<T> && sizeof(T) <= 4)
            if (asked.keys_dense && asked.keys <= most_bins)
                return histogram(a, n, static_cast<int>(asked.keys), out, counts);
        throw bench::no_such_call();
    }
};

} // namespace

std::string bench::cub_version() {
    return std::to_string(CUB_MAJOR_VERSION) + "." + std::to_string(CUB_MINOR_VERSION) + "." +
           std::to_string(CUB_SUBMINOR_VERSION);
}

uniqd_status bench::cub_run(const question *asked, answer *out, uniqd_error *err) {
    return run<cub_library>(asked, out, err);
}
