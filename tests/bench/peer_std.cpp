// The C++ standard library as a peer on the CPU.
#include <algorithm>
#include <functional>
#include <numeric>
#include <unordered_map>
#include <vector>

#include "tests/bench/data.h"
#include "tests/bench/peer.hpp"

namespace {

// Calls visit(where it starts, its length) for each run.
template <class T, class Visit> void for_each_run(const T *a, size_t n, Visit visit) {
    for (const T *start = a, *end = a; start < a + n; start = end) {
        end = std::find_if(start + 1, a + n, [&](T x) { return x != *start; });
        visit(start - a, end - start);
    }
}

// Calls gather(the row, how many are kept before it), which returns how many it keeps.
template <class T, class Gather>
uint64_t gather_rows(const T *a, size_t n, size_t row_length, int64_t *offsets, Gather gather) {
    *offsets = 0;
    for (const T *row = a; row < a + n; row += row_length, offsets++)
        offsets[1] = *offsets + static_cast<int64_t>(gather(row, *offsets));
    return *offsets;
}

template <class T> uint64_t distinct_by_hashing(const T *a, size_t n, T *out, int64_t *counts) {
    std::unordered_map<T, int64_t> tally;
    std::for_each(a, a + n, [&](T x) { tally[x]++; });
    T *end = std::transform(tally.begin(), tally.end(), out, [](auto pair) { return pair.first; });
    std::sort(out, end);
    std::transform(out, end, counts, [&](T x) { return tally[x]; });
    return tally.size();
}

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
    template <class T> static uint64_t count_strided(const T *a, size_t n, size_t step, T value) {
        uint64_t count = 0;
        for (size_t i = 0; i < n; i++) count += a[i * step] == value;
        return count;
    }
    template <class T>
    static uint64_t count_rows(const T *a, size_t n, size_t row_length, T value, int64_t *counts) {
        uint64_t total = 0;
        for (const T *row = a; row < a + n; row += row_length)
            total += *counts++ = std::count(row, row + row_length, value);
        return total;
    }
    template <class T, class Test> static uint64_t select(const T *a, size_t n, T *out, Test test) {
        return std::copy_if(a, a + n, out, test) - out;
    }
    static uint64_t allclose(const float *a, const float *b, size_t n, bench::is_close close) {
        return std::equal(a, a + n, b, close);
    }
    static uint64_t diff(const float *a, const float *b, size_t n, errors &found) {
        using differences = bench::differences<uint64_t>;
        differences sum = differences::none(n);
        for (size_t i = 0; i < n; i++)
            if (a[i] != b[i]) sum = sum + differences::of(a[i], b[i], i, n);
        return sum.report(found);
    }
    template <class T, class U> static uint64_t equal(const T *a, const U *b, size_t n) {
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
    template <class T>
    static uint64_t unique_rows(const T *a, size_t n, size_t row_length, T *out, int64_t *offsets) {
        return gather_rows(a, n, row_length, offsets, [&](const T *row, int64_t kept) {
            return unique_copy(row, row_length, out + kept);
        });
    }

    template <class T, class Length>
    static uint64_t long_runs(const T *a, size_t n, size_t min_length, T *out, Length *lengths) {
        uint64_t kept = 0;
        for_each_run(a, n, [&](size_t start, size_t length) {
            if (length < min_length) return;
            out[kept] = a[start];
            lengths[kept++] = static_cast<Length>(length);
        });
        return kept;
    }
    template <class T> static uint64_t run_lengths(const T *a, size_t n, T *out, int32_t *lengths) {
        return long_runs(a, n, 1, out, lengths);
    }
    template <class T, class Carry>
    static uint64_t unique_carrying(const T *a, size_t n, T *out, int32_t *carried, Carry carry) {
        uint64_t kept = 0;
        for_each_run(a, n, [&](size_t start, size_t) {
            out[kept] = a[start];
            carried[kept++] = carry(start);
        });
        return kept;
    }
    template <class T>
    static uint64_t unique_by_key(const T *a, const T *carry, size_t n, T *out, int32_t *carried) {
        return unique_carrying(a, n, out, carried, [&](size_t i) { return carry[i]; });
    }
    template <class T>
    static uint64_t first_indices(const T *a, size_t n, T *out, int32_t *firsts) {
        return unique_carrying(a, n, out, firsts, [](size_t i) { return static_cast<int32_t>(i); });
    }
    template <class T>
    static uint64_t unique_inverse(const T *a, size_t n, T *out, int64_t *inverse) {
        int64_t kept = 0;
        for_each_run(a, n, [&](size_t start, size_t length) {
            std::fill_n(inverse + start, length, kept);
            out[kept++] = a[start];
        });
        return kept;
    }

    // A hash table is the faster way while keys repeat often.
    template <class T>
    static uint64_t distinct(const T *a, size_t n, T *out, int64_t *counts, const question &asked) {
        const size_t repeats_worth_hashing = 16;
        if (n / asked.keys >= repeats_worth_hashing) return distinct_by_hashing(a, n, out, counts);
        static std::vector<T> sorted;
        sorted.assign(a, a + n);
        std::sort(sorted.begin(), sorted.end());
        return long_runs(sorted.data(), n, 1, out, counts);
    }
    template <class T>
    static uint64_t distinct_inverse(const T *a, size_t n, T *out, int64_t *counts,
                                     int64_t *inverse, const question &asked) {
        const uint64_t kept = distinct(a, n, out, counts, asked);
        std::unordered_map<T, int64_t> places;
        for (uint64_t i = 0; i < kept; i++) places[out[i]] = static_cast<int64_t>(i);
        std::transform(a, a + n, inverse, [&](T x) { return places[x]; });
        return kept;
    }
    template <class T>
    static uint64_t distinct_rows(const T *a, size_t n, size_t row_length, T *out, int64_t *counts,
                                  int64_t *offsets, const question &asked) {
        return gather_rows(a, n, row_length, offsets, [&](const T *row, int64_t kept) {
            return distinct(row, row_length, out + kept, counts + kept, asked);
        });
    }
};

} // namespace

uniqd_status std_run(const question *asked, answer *out, uniqd_error *err) {
    return bench::run<standard_library>(asked, out, err);
}
