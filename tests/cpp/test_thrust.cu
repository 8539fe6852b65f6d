// uniqd.hpp with Thrust's own containers, iterators, policies and placeholders.
#include <uniqd.hpp> // before Thrust, since the order must not matter

#include <algorithm>

#include <thrust/device_vector.h>
#include <thrust/execution_policy.h>
#include <thrust/host_vector.h>
#include <thrust/iterator/discard_iterator.h>
#include <thrust/iterator/reverse_iterator.h>
#include <thrust/iterator/transform_iterator.h>
#include <thrust/iterator/transform_output_iterator.h>
#include <thrust/iterator/zip_iterator.h>
#include <thrust/unique.h>

#include "tests/cpp/support.hpp"

using namespace thrust::placeholders;
using ints = std::vector<int>;
using device_ints = thrust::device_vector<int>;

UNIQD_STRUCT(float2, x, y);

namespace {

// These adaptors wrap a vector's iterator too, and must not be taken for one.
template <class It>
constexpr bool is_recognised =
    uniqd::detail::detected<uniqd::detail::of_thrust_vector, It> ||
    uniqd::detail::detected<uniqd::detail::of_std_vector, It> ||
    uniqd::detail::detected<uniqd::detail::thrust_pointer, It> || uniqd::detail::discards<It>;
using negation = thrust::negate<int>;
static_assert(is_recognised<device_ints::iterator>);
static_assert(!is_recognised<device_ints::reverse_iterator>);
static_assert(!is_recognised<thrust::transform_iterator<negation, device_ints::iterator>>);
static_assert(
    !is_recognised<thrust::transform_output_iterator<negation, thrust::discard_iterator<>>>);

ints random_runs(size_t length) {
    rng random = rng_for(length);
    ints values(length);
    for (size_t i = 0; i < length; i++)
        values[i] = i && rng_one_in(&random, 2) ? values[i - 1] : int(rng_below(&random, 41)) - 20;
    return values;
}

template <class It> ints fetched(It first, It last) {
    ints values(last - first);
    thrust::copy(first, last, values.begin());
    return values;
}

template <class Vector, class Policy> void check_algorithms(const Policy &policy, size_t length) {
    const ints values = random_runs(length);
    const auto first = values.begin(), last = values.end();
    const auto odd = [](auto x) { return x > -15 && x % 2 == -1; };
    const auto large = [](auto x) { return (x >> 1) * 3U >= 20.5F; };
    ints changed = values, odd_values, runs;
    if (length) changed[length / 2]++;
    std::copy_if(first, last, std::back_inserter(odd_values), odd);
    std::unique_copy(first, last, std::back_inserter(runs));
    const Vector in(first, last), other(changed.begin(), changed.end());
    Vector out(runs.size()), passing(odd_values.size()), own = in, keys = in, carried = in;
    const auto begin = in.begin(), end = in.end();
    cudaDeviceSynchronize();

    ck_assert(uniqd::count(policy, begin, end, 3) == std::count(first, last, 3));
    ck_assert(uniqd::count_if(policy, begin, end, odd(_1)) ==
              odd_values.end() - odd_values.begin());
    ck_assert(uniqd::count_if(policy, begin, end, large(_1)) == std::count_if(first, last, large));
    ck_assert(uniqd::find(policy, begin, end, 3) - begin == std::find(first, last, 3) - first);
    ck_assert(uniqd::find_if(policy, begin, end, !_1) - begin == std::find(first, last, 0) - first);
    ck_assert(uniqd::count_if(policy, begin, end, cuda::std::identity()) ==
              last - first - std::count(first, last, 0));
    ck_assert(uniqd::adjacent_find(policy, begin, end, thrust::greater<int>()) - begin ==
              std::adjacent_find(first, last, std::greater<int>()) - first);
    ck_assert(uniqd::equal(policy, begin, end, other.begin()) == !length);
    ck_assert(uniqd::equal(policy, begin, end, other.data(), thrust::less_equal<>()));
    ck_assert(uniqd::mismatch(policy, begin, end, other.begin(), _1 == _2).second ==
              other.begin() + length / 2);
    ck_assert(uniqd::unique_count(policy, begin, end) == runs.end() - runs.begin());
    ck_assert(uniqd::unique_copy(policy, begin, end, thrust::make_discard_iterator()) ==
              thrust::make_discard_iterator(runs.size()));

    ck_assert(uniqd::unique_copy(policy, begin, end, out.begin()) == out.end());
    ck_assert(uniqd::copy_if(policy, begin, end, passing.begin(), odd(_1)) == passing.end());
    const auto own_end = uniqd::unique(policy, own.begin(), own.end());
    const auto pairs = thrust::make_zip_iterator(keys.begin(), carried.begin());
    ck_assert(uniqd::count(policy, pairs, pairs + length, thrust::make_tuple(3, 3)) ==
              std::count(first, last, 3));
    ck_assert(uniqd::unique(policy, pairs, pairs + length) == pairs + runs.size());
    cudaDeviceSynchronize();
    ck_assert(fetched(out.begin(), out.end()) == runs && fetched(own.begin(), own_end) == runs);
    ck_assert(fetched(passing.begin(), passing.end()) == odd_values);
    ck_assert(fetched(carried.begin(), carried.begin() + runs.size()) == runs);
}

bool has_gpu() {
    int count = 0;
    const cudaError_t status = cudaGetDeviceCount(&count);
    if (status != cudaSuccess) test_skip_without_gpu(cudaGetErrorString(status));
    return status == cudaSuccess;
}

} // namespace

START_TEST(on_host_vectors) {
    for (const size_t length : {0, 1000})
        check_algorithms<thrust::host_vector<int>>(uniqd::host, length);
}
END_TEST

START_TEST(thrust_policies_give_their_streams) {
    const auto stream = reinterpret_cast<cudaStream_t>(0x100);
    const uniqd::execution_policy device = thrust::device, waiting = thrust::cuda::par.on(stream),
                                  nosync = thrust::cuda::par_nosync.on(stream);
    ck_assert(device.pointers_are_on_device && device.stream == cudaStreamLegacy && !device.nosync);
    ck_assert(waiting.stream == stream && !waiting.nosync);
    ck_assert(nosync.stream == stream && nosync.nosync);
    const uniqd::execution_policy host = thrust::host, sequential = thrust::seq;
    ck_assert(!host.pointers_are_on_device && !sequential.pointers_are_on_device);
}
END_TEST

START_TEST(on_device_vectors) {
    if (!has_gpu()) return;
    cudaStream_t stream;
    ck_assert(cudaStreamCreateWithFlags(&stream, cudaStreamNonBlocking) == cudaSuccess);
    for (const size_t length : {0, 1, 1000, 3000001}) {
        check_algorithms<device_ints>(uniqd::host, length);
        check_algorithms<device_ints>(uniqd::par.on(stream).at(UNIQD_ON_STREAM), length);
        check_algorithms<device_ints>(uniqd::execution_policy(thrust::cuda::par_nosync.on(stream)),
                                      length);
    }
    ck_assert_pstr_eq(uniqd_stream_fallback_reason(), nullptr);
}
END_TEST

// The predicate is neither symmetric nor transitive, so it shows which elements each is given.
START_TEST(unique_by_key_is_thrusts) {
    if (!has_gpu()) return;
    const ints values = random_runs(100000), others = random_runs(100001);
    device_ints keys(values.begin(), values.end()), carried(others.begin(), others.end());
    device_ints thrust_keys = keys, thrust_carried = carried;
    const auto theirs =
        thrust::unique_by_key_copy(keys.begin(), keys.end(), carried.begin(), thrust_keys.begin(),
                                   thrust_carried.begin(), _1 < _2 + 3);
    const auto ours = uniqd::unique_by_key(keys.begin(), keys.end(), carried.begin(), _1 < _2 + 3);
    ck_assert(fetched(keys.begin(), ours.first) == fetched(thrust_keys.begin(), theirs.first));
    ck_assert(fetched(carried.begin(), ours.second) ==
              fetched(thrust_carried.begin(), theirs.second));
}
END_TEST

START_TEST(structs_raw_pointers_and_references) {
    if (!has_gpu()) return;
    const float2 corners[] = {{0, 1}, {-0.0F, 1}, {2, 1}};
    thrust::device_vector<float2> points(corners, corners + 3);
    float2 *const raw = thrust::raw_pointer_cast(points.data());
    ck_assert(uniqd::unique_count(thrust::device, raw, raw + 3) == 2);
    ck_assert(uniqd::count(points.begin(), points.end(), corners[0]) == 2);

    const device_ints sevens(5, 7);
    ck_assert(uniqd::count(sevens.begin(), sevens.end(), sevens[0]) == 5);
}
END_TEST

Suite *test_suite() {
    Suite *suite = suite_create("thrust");
    TCase *host = test_case(suite, "host"), *gpu = test_case(suite, "gpu");
    for (TCase *tests : {host, gpu}) tcase_add_checked_fixture(tests, use_no_daemon, nullptr);
    tcase_add_test(host, on_host_vectors);
    tcase_add_test(host, thrust_policies_give_their_streams);
    tcase_add_test(gpu, on_device_vectors);
    tcase_add_test(gpu, unique_by_key_is_thrusts);
    tcase_add_test(gpu, structs_raw_pointers_and_references);
    return suite;
}
