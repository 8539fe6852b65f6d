// The C++ standard library as a peer on the CPU.
#include <algorithm>
#include <functional>
#include <numeric>

#include "tests/bench/data.h"
#include "tests/bench/peer.hpp"

namespace {

struct standard_library {
    // C++17 has no 16-bit float. This one has IEEE equality, in a form that vectorises.
    struct half {
        uint16_t bits;
        explicit half(int value) : bits(half_bits(value)) {}
        bool operator==(half other) const {
            const uint16_t magnitude = 0x7fff, infinity = 0x7c00;
            const bool same_number = (bits == other.bits) & ((bits & magnitude) <= infinity);
            return same_number | (((bits | other.bits) & magnitude) == 0);
        }
    };

    template <class T, class Test> static uint64_t count_if(const T *a, size_t n, Test test) {
        return std::count_if(a, a + n, test);
    }
    template <class T> static uint64_t find(const T *a, size_t n, T value) {
        return std::find(a, a + n, value) - a;
    }
    template <class T> static uint64_t equal(const T *a, const T *b, size_t n) {
        return std::equal(a, a + n, b);
    }
    template <class T> static uint64_t mismatch(const T *a, const T *b, size_t n) {
        return std::mismatch(a, a + n, b).first - a;
    }
    template <class T> static uint64_t adjacent_find(const T *a, size_t n) {
        return std::adjacent_find(a, a + n) - a;
    }
    template <class T> static uint64_t unique_count(const T *a, size_t n) {
        return std::inner_product(a + 1, a + n, a, uint64_t{1}, std::plus<>(),
                                  std::not_equal_to<>());
    }
    template <class T> static uint64_t unique_copy(const T *a, size_t n, T *out) {
        return std::unique_copy(a, a + n, out) - out;
    }
    template <class T> static uint64_t unique(T *a, size_t n) { return std::unique(a, a + n) - a; }
};

} // namespace

uniqd_status std_run(const uniqd_job *job, uint64_t *answer, uniqd_error *err) {
    return bench::run<standard_library>(job, answer, err);
}
