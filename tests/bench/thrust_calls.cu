#include "tests/bench/thrust_calls.h"

#include "tests/bench/thrust_policy.cuh"

#include <optional>

#include <thrust/copy.h>
#include <thrust/count.h>
#include <thrust/device_vector.h>
#include <thrust/equal.h>
#include <thrust/find.h>
#include <thrust/iterator/zip_iterator.h>
#include <thrust/mismatch.h>
#include <thrust/tabulate.h>
#include <thrust/unique.h>

#include <uniqd.hpp>

namespace {

using namespace thrust::placeholders;
using ints = thrust::device_vector<int>;

// Rows and columns have runs of 16 and of 4, and the copy equals the rows.
struct vectors {
    ints rows, columns, values, copy;
    ints outputs[2][3]; // Thrust's, then ours
};
std::optional<vectors> data;

struct noise {
    uint64_t seed;
    unsigned run_length;

    __device__ int operator()(uint64_t index) const {
        uint64_t bits = (seed + index / run_length) * 0x9e3779b97f4a7c15;
        bits = (bits ^ bits >> 30) * 0xbf58476d1ce4e5b9;
        return static_cast<int>((bits >> 32) % 1000);
    }
};

// One text for both libraries, as in a port.
#define CALL(name, ...)                                                                            \
    (step.is_ours ? uniqd::name(policy, __VA_ARGS__)                                               \
                  : thrust::name(bench::thrust_policy(), __VA_ARGS__))
#define CALL_FIRST(name, ...)                                                                      \
    (step.is_ours ? uniqd::name(policy, __VA_ARGS__).first                                         \
                  : thrust::name(bench::thrust_policy(), __VA_ARGS__).first)

uint64_t make_call(const thrust_step &step) {
    const auto policy = uniqd::par_nosync.on(bench::workspace.stream);
    const auto first = data->rows.cbegin(), last = first + step.length;
    const auto values = data->values.cbegin(), values_end = values + step.length;
    const auto pairs = thrust::make_zip_iterator(first, data->columns.cbegin());
    ints *const outputs = data->outputs[step.is_ours];
    const auto out = outputs[0].begin(), values_out = outputs[1].begin();
    const auto pairs_out = thrust::make_zip_iterator(out, outputs[2].begin());
    const int threshold = 500;
    switch (step.call) {
    case PORTED_COUNT: return CALL(count, values, values_end, 7);
    case PORTED_COUNT_IF: return CALL(count_if, values, values_end, _1 > threshold && _1 % 2 == 1);
    case PORTED_FIND: return CALL(find, values, values_end, -1) - values;
    case PORTED_EQUAL: return CALL(equal, first, last, data->copy.cbegin());
    case PORTED_MISMATCH: return CALL_FIRST(mismatch, first, last, data->copy.cbegin()) - first;
    case PORTED_UNIQUE_COUNT: return CALL(unique_count, first, last);
    case PORTED_UNIQUE_COPY: return CALL(unique_copy, first, last, out) - out;
    case PORTED_BY_KEY:
        return CALL_FIRST(unique_by_key_copy, first, last, values, out, values_out) - out;
    case PORTED_COPY_IF: return CALL(copy_if, values, values_end, out, _1 > threshold) - out;
    case PORTED_ZIP_COUNT: return CALL(unique_count, pairs, pairs + step.length);
    case PORTED_ZIP_BY_KEY:
        return CALL_FIRST(unique_by_key_copy, pairs, pairs + step.length, values, pairs_out,
                          values_out) -
               pairs_out;
    }
    throw bench::no_such_call();
}

void fill(ints &vector, uint64_t length, noise how) {
    vector.resize(length);
    thrust::tabulate(vector.begin(), vector.end(), how);
}

// As the manual advises for a loop of jobs. Thrust's scratch is kept for it too.
void keep_scratch(uint64_t bytes) {
    int device;
    cudaMemPool_t pool;
    CHECK_CUDA(cudaGetDevice(&device));
    CHECK_CUDA(cudaDeviceGetDefaultMemPool(&pool, device));
    CHECK_CUDA(cudaMemPoolSetAttribute(pool, cudaMemPoolAttrReleaseThreshold, &bytes));
}

} // namespace

uniqd_status thrust_connect(const char *address, uniqd_error *err) {
    setenv("UNIQD_ADDRESS", address, 1);
    const uniqd_status status = bench::guarded(err, uniqd::client);
    unsetenv("UNIQD_ADDRESS");
    return status;
}

uniqd_status thrust_make_vectors(uint64_t length, uint64_t seed, uniqd_error *err) {
    return bench::guarded(err, [&] {
        data.reset();
        keep_scratch(length ? UINT64_MAX : 0);
        if (!length) return;
        data.emplace();
        fill(data->rows, length, {seed, 16});
        fill(data->copy, length, {seed, 16});
        fill(data->columns, length, {seed + length, 4});
        fill(data->values, length, {seed + 2 * length, 1});
        for (auto &outputs : data->outputs)
            for (ints &output : outputs) output.resize(length);
        CHECK_CUDA(cudaDeviceSynchronize());
    });
}

uniqd_status thrust_step_run(void *context, uniqd_error *err) {
    thrust_step &step = *static_cast<thrust_step *>(context);
    return bench::guarded(err, [&] { step.answer = make_call(step); });
}

uniqd_status thrust_steps_agree(thrust_step *ours, thrust_step *theirs, bool *agree,
                                uniqd_error *err) {
    return bench::guarded(err, [&] {
        for (auto &outputs : data->outputs)
            for (ints &output : outputs)
                CHECK_CUDA(cudaMemsetAsync(output.data().get(), -1, ours->length * sizeof(int),
                                           bench::workspace.stream));
        ours->answer = make_call(*ours);
        theirs->answer = make_call(*theirs);
        *agree = ours->answer == theirs->answer;
        for (int i = 0; i < 3; i++) {
            const auto wanted = data->outputs[0][i].cbegin();
            *agree &= thrust::equal(bench::thrust_policy(), wanted, wanted + ours->length,
                                    data->outputs[1][i].cbegin());
        }
    });
}
