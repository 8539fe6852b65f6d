// The C++ standard library as a peer on one thread of the CPU.
#pragma once

#include <algorithm>
#include <cstring>
#include <functional>
#include <numeric>
#include <unordered_map>
#include <utility>
#include <vector>

#include "tests/bench/peer.hpp"

namespace bench {

// C++17 has no 16-bit floats. These have IEEE equality, in a form that vectorises.
template <int FractionBits> struct short_float {
    static constexpr uint16_t magnitude = 0x7fff,
                              infinity = magnitude >> FractionBits << FractionBits;
    static constexpr int shift_to_f32 = 23 - FractionBits;
    // Taken as an f32, its exponent has too large a bias.
    static constexpr float rebias = FractionBits == 10 ? 0x1p112F : 1;
    uint16_t bits;

    short_float() = default;
    explicit short_float(int positive) {
        const float scaled = static_cast<float>(positive) / rebias;
        uint32_t wide;
        memcpy(&wide, &scaled, sizeof wide);
        bits = static_cast<uint16_t>(wide >> shift_to_f32);
    }
    // For finite numbers.
    explicit operator float() const {
        const uint32_t wide = uint32_t{bits} >> 15 << 31 | (bits & magnitude) << shift_to_f32;
        float scaled;
        memcpy(&scaled, &wide, sizeof scaled);
        return scaled * rebias;
    }
    bool operator==(short_float other) const {
        const bool same_number = (bits == other.bits) & ((bits & magnitude) <= infinity);
        return same_number | (((bits | other.bits) & magnitude) == 0);
    }
    bool operator!=(short_float other) const { return !(*this == other); }
    bool operator<(short_float other) const { return float(*this) < float(other); }
};

struct key_hash {
    template <class T> size_t operator()(T x) const {
        size_t bits = 0;
        memcpy(&bits, &x, sizeof x);
        return bits;
    }
};

// How often each value occurs: in bins where the keys are the numbers from 0, else in a hash table.
template <class T> class value_counts {
    std::vector<int64_t> bins;
    std::unordered_map<T, int64_t, key_hash> table;

    template <class Use> void with_slots(Use use) {
        if constexpr (std::is_integral_v<T>)
            if (!bins.empty()) return use(bins);
        use(table);
    }

public:
    static bool has_bins(const peer_query &query) {
        return std::is_integral_v<T> && query.keys_dense;
    }

    // Otherwise a sort is the faster way.
    static bool suits(size_t n, const peer_query &query) {
        const size_t repeats_worth_hashing = 16;
        return n / query.keys >= (has_bins(query) ? 1 : repeats_worth_hashing);
    }

    explicit value_counts(const peer_query &query) : bins(has_bins(query) ? query.keys : 0) {}

    void add(const T *a, size_t n) {
        with_slots([&](auto &slots) { std::for_each(a, a + n, [&](T x) { slots[x]++; }); });
    }
    void add(const value_counts &other) {
        std::transform(bins.begin(), bins.end(), other.bins.begin(), bins.begin(), std::plus<>());
        for (const auto &[value, count] : other.table) table[value] += count;
    }

    // Afterwards each value's slot holds its place in the list.
    uint64_t list(T *out, int64_t *counts) {
        T *end =
            std::transform(table.begin(), table.end(), out, [](auto pair) { return pair.first; });
        std::sort(out, end);
        if constexpr (std::is_integral_v<T>)
            for (size_t key = 0; key < bins.size(); key++)
                if (bins[key]) *end++ = static_cast<T>(key);
        with_slots([&](auto &slots) {
            for (int64_t i = 0; i < end - out; i++) counts[i] = std::exchange(slots[out[i]], i);
        });
        return end - out;
    }
    void find_places(const T *a, size_t n, int64_t *places) {
        with_slots([&](auto &slots) {
            std::transform(a, a + n, places, [&](T x) { return slots.at(x); });
        });
    }
};

// Calls visit(where it starts, its length) for each run.
template <class T, class Visit> void for_each_run(const T *a, size_t n, Visit visit) {
    for (const T *start = a, *end = a; start < a + n; start = end) {
        end = std::find_if(start + 1, a + n, [&](T x) { return x != *start; });
        visit(start - a, end - start);
    }
}

// Calls compact(the row, how many are kept before it), which returns how many it keeps.
template <class T, class Compact>
uint64_t compact_rows(const T *a, size_t n, size_t row_length, int64_t *offsets, Compact compact) {
    *offsets = 0;
    for (const T *row = a; row < a + n; row += row_length, offsets++)
        offsets[1] = *offsets + static_cast<int64_t>(compact(row, *offsets));
    return *offsets;
}

// Memory that is there again for the next call.
template <class T> T *scratch(size_t n) {
    static thread_local std::vector<T> kept;
    if (kept.size() < n) kept.resize(n);
    return kept.data();
}

// The calls that a library has once it has more general ones.
template <class Library> struct derived_calls {
    using half = short_float<10>;
    using bfloat = short_float<7>;

    template <class T> static uint64_t unique_count(const T *a, size_t n) {
        return Library::count_runs(a, n, is_same());
    }
    template <class T> static uint64_t unique_copy(const T *a, size_t n, T *out) {
        return Library::unique_if(a, n, out, is_same());
    }
    template <class T> static uint64_t run_lengths(const T *a, size_t n, T *out, int32_t *lengths) {
        return Library::long_runs(a, n, 1, out, lengths);
    }
    template <class T>
    static uint64_t unique_by_key(const T *a, const T *carry, size_t n, T *out, int32_t *carried) {
        return Library::unique_carrying(a, n, out, carried, [&](size_t i) { return carry[i]; });
    }
    template <class T>
    static uint64_t first_indices(const T *a, size_t n, T *out, int32_t *firsts) {
        return Library::unique_carrying(a, n, out, firsts,
                                        [](size_t i) { return static_cast<int32_t>(i); });
    }
    template <class T, class Same>
    static uint64_t diff(const T *a, const T *b, size_t n, Same same, peer_errors &found) {
        return Library::differences_in(a, b, 0, n, n, same).report(found);
    }
    template <class T>
    static uint64_t distinct(const T *a, size_t n, T *out, int64_t *counts,
                             const peer_query &query) {
        if (value_counts<T>::suits(n, query))
            return Library::count_values(a, n, query).list(out, counts);
        T *sorted = scratch<T>(n);
        Library::copy(a, n, sorted);
        Library::sort(sorted, n);
        return Library::long_runs(sorted, n, 1, out, counts);
    }
    template <class T>
    static uint64_t distinct_inverse(const T *a, size_t n, T *out, int64_t *counts,
                                     int64_t *inverse, const peer_query &query) {
        value_counts<T> all = Library::count_values(a, n, query);
        const uint64_t kept = all.list(out, counts);
        Library::find_places(all, a, n, inverse);
        return kept;
    }
};

struct standard_library : derived_calls<standard_library> {
    template <class T> static uint64_t copy(const T *a, size_t n, T *out) {
        return std::copy_n(a, n, out) - out;
    }
    template <class T, class Pred> static uint64_t count_if(const T *a, size_t n, Pred pred) {
        return std::count_if(a, a + n, pred);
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
    template <class T, class Pred> static uint64_t select(const T *a, size_t n, T *out, Pred pred) {
        return std::copy_if(a, a + n, out, pred) - out;
    }
    static uint64_t allclose(const float *a, const float *b, size_t n, is_close close) {
        return std::equal(a, a + n, b, close);
    }
    template <class T, class Same>
    static auto differences_in(const T *a, const T *b, size_t begin, size_t end, size_t n,
                               Same same) {
        auto sum = differences<T, uint64_t>::none(n);
        for (size_t i = begin; i < end; i++)
            if (!same(a[i], b[i])) sum = sum + sum.of(a[i], b[i], i);
        return sum;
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

    template <class T, class Same> static uint64_t count_runs(const T *a, size_t n, Same same) {
        return std::inner_product(a, a + n - 1, a + 1, uint64_t{1}, std::plus<>(),
                                  std::not_fn(same));
    }
    template <class T, class Same>
    static uint64_t unique_if(const T *a, size_t n, T *out, Same same) {
        return std::unique_copy(a, a + n, out, same) - out;
    }
    template <class T> static uint64_t unique(T *a, size_t n) { return std::unique(a, a + n) - a; }
    template <class T>
    static uint64_t unique_rows(const T *a, size_t n, size_t row_length, T *out, int64_t *offsets) {
        return compact_rows(a, n, row_length, offsets, [&](const T *row, int64_t kept) {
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
    static uint64_t unique_inverse(const T *a, size_t n, T *out, int64_t *inverse,
                                   int64_t kept = 0) {
        for_each_run(a, n, [&](size_t start, size_t length) {
            std::fill_n(inverse + start, length, kept);
            out[kept++] = a[start];
        });
        return kept;
    }

    template <class T> static void sort(T *a, size_t n) { std::sort(a, a + n); }
    template <class T>
    static value_counts<T> count_values(const T *a, size_t n, const peer_query &query) {
        value_counts<T> all(query);
        all.add(a, n);
        return all;
    }
    template <class T>
    static void find_places(value_counts<T> &all, const T *a, size_t n, int64_t *places) {
        all.find_places(a, n, places);
    }
    template <class T>
    static uint64_t distinct_rows(const T *a, size_t n, size_t row_length, T *out, int64_t *counts,
                                  int64_t *offsets, const peer_query &query) {
        return compact_rows(a, n, row_length, offsets, [&](const T *row, int64_t kept) {
            return distinct(row, row_length, out + kept, counts + kept, query);
        });
    }
};

} // namespace bench
