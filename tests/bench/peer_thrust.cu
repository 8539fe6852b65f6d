// Thrust as a peer. It has only the calls at which it can beat CUB, since each takes seconds to
// compile.

#include "tests/bench/thrust_policy.cuh"

#include <thrust/find.h>
#include <thrust/mismatch.h>
#include <thrust/unique.h>

namespace {

using bench::thrust_policy;

struct thrust_library : bench::empty_library {
    template <class T> static uint64_t find(const T *a, size_t n, T value) {
        return thrust::find(thrust_policy(), a, a + n, value) - a;
    }
    template <class T> static uint64_t mismatch(const T *a, const T *b, size_t n) {
        return thrust::mismatch(thrust_policy(), a, a + n, b).first - a;
    }
    template <class T> static uint64_t unique_count(const T *a, size_t n) {
        return thrust::unique_count(thrust_policy(), a, a + n);
    }
    template <class T, class Same>
    static uint64_t unique_if(const T *a, size_t n, T *out, Same same) {
        return thrust::unique_copy(thrust_policy(), a, a + n, out, same) - out;
    }
    template <class T> static uint64_t unique(T *a, size_t n) {
        return thrust::unique(thrust_policy(), a, a + n) - a;
    }
};

} // namespace

uniqd_status bench::thrust_run(const peer_query *query, peer_answer *out, uniqd_error *err) {
    return run<thrust_library>(query, out, err);
}
