// The C++ standard library as a peer on all threads: std::execution::par hands out chunks, and the
// serial algorithm runs on each. That is faster than par_unseq or libstdc++'s parallel mode on the
// whole array, neither of which keeps the serial algorithm's memcmp() or its single pass.
#include <atomic>
#include <execution>
#include <optional>
#include <string>
#include <tbb/task_arena.h>
#include <tbb/version.h>
#ifdef __SSE2__
#include <emmintrin.h>
#endif

#include "tests/bench/peer_std.hpp"

namespace {

using serial = bench::standard_library;
using std::execution::par;

constexpr size_t chunk_length = 32768;

struct chunk {
    size_t start, length;
    size_t kept = 0; // by a compaction; then, by the chunks before it
};

using chunks = std::vector<chunk>;

// next_start() may move the end of a chunk further on.
template <class NextStart> chunks cut(size_t n, size_t length, NextStart next_start) {
    chunks all;
    for (size_t start = 0; start < n; start += all.back().length)
        all.push_back({start, next_start(std::min(start + length, n)) - start});
    return all;
}

chunks cut(size_t n, size_t length = chunk_length) {
    return cut(n, length, [](size_t end) { return end; });
}

chunks cut_for_each_thread(size_t n, size_t least_length) {
    return cut(n, std::max(n / tbb::this_task_arena::max_concurrency() + 1, least_length));
}

chunks cut_between_rows(size_t n, size_t row_length) {
    return cut(n, (chunk_length / row_length + 1) * row_length);
}

template <class T, class Same = bench::is_same>
chunks cut_between_runs(const T *a, size_t n, Same same = {}) {
    return cut(n, chunk_length, [&](size_t end) {
        while (end < n && same(a[end - 1], a[end])) end++;
        return end;
    });
}

template <class Work> void each(const chunks &all, Work work) {
    std::for_each(par, all.begin(), all.end(), work);
}

template <class Part, class Sum = uint64_t> Sum sum(const chunks &all, Part part, Sum start = 0) {
    return std::transform_reduce(par, all.begin(), all.end(), start, std::plus<>(), part);
}

// Threads take chunks in order, so that an early hit ends the search. search() gives an index in
// its chunk, or at least the chunk's length.
template <class Search> uint64_t first(size_t n, Search search) {
    std::atomic<size_t> next{0}, lowest{n};
    each(cut_for_each_thread(n, chunk_length), [&](chunk) {
        for (size_t start; (start = next.fetch_add(chunk_length)) < lowest;) {
            const chunk p{start, std::min(chunk_length, n - start)};
            const size_t index = search(p);
            if (index >= p.length) continue;
            for (size_t seen = lowest; start + index < seen;)
                lowest.compare_exchange_weak(seen, start + index);
        }
    });
    return lowest;
}

template <class Holds> uint64_t everywhere(size_t n, Holds holds) {
    return first(n, [&](chunk p) { return holds(p) ? p.length : 0; }) == n;
}

template <class Count, class Write> uint64_t compact(chunks all, Count count, Write write) {
    std::for_each(par, all.begin(), all.end(), [&](chunk &p) { p.kept = count(p); });
    uint64_t total = 0;
    for (chunk &p : all) total += std::exchange(p.kept, total);
    each(all, write);
    return total;
}

template <class T, class Write, class Same = bench::is_same>
uint64_t compact_runs(const T *a, size_t n, Write write, Same same = {}) {
    const auto count = [&](chunk p) { return serial::count_runs(a + p.start, p.length, same); };
    return compact(cut_between_runs(a, n, same), count, write);
}

// For short rows. write(the row, how many are kept before it) returns how many it keeps.
template <class T, class Write>
uint64_t compact_runs_in_rows(const T *a, size_t n, size_t row_length, int64_t *offsets,
                              Write write) {
    const auto count = [&](chunk p) {
        uint64_t runs = 0;
        for (size_t i = p.start; i < p.start + p.length; i += row_length)
            runs += serial::unique_count(a + i, row_length);
        return runs;
    };
    *offsets = 0;
    return compact(cut_between_rows(n, row_length), count, [&](chunk p) {
        for (size_t i = p.start; i < p.start + p.length; i += row_length)
            offsets[i / row_length + 1] = static_cast<int64_t>(p.kept += write(a + i, p.kept));
    });
}

struct parallel_library : bench::derived_calls<parallel_library> {
    template <class T> static uint64_t copy(const T *a, size_t n, T *out) {
        return sum(cut_for_each_thread(n, chunk_length),
                   [&](chunk p) { return serial::copy(a + p.start, p.length, out + p.start); });
    }
    template <class T, class Pred> static uint64_t count_if(const T *a, size_t n, Pred pred) {
        return sum(cut(n), [&](chunk p) { return serial::count_if(a + p.start, p.length, pred); });
    }
    template <class T> static uint64_t find(const T *a, size_t n, T value) {
        return first(n, [&](chunk p) { return serial::find(a + p.start, p.length, value); });
    }
    template <class T> static uint64_t count_strided(const T *a, size_t n, size_t step, T value) {
        return sum(cut(n), [&](chunk p) {
            return serial::count_strided(a + p.start * step, p.length, step, value);
        });
    }
    template <class T>
    static uint64_t count_rows(const T *a, size_t n, size_t row_length, T value, int64_t *counts) {
        return sum(cut_between_rows(n, row_length), [&](chunk p) -> uint64_t {
            int64_t *to = counts + p.start / row_length;
            if (row_length > chunk_length)
                return *to = count_if(a + p.start, row_length, bench::equals<T>{value});
            return serial::count_rows(a + p.start, p.length, row_length, value, to);
        });
    }
    template <class T, class Pred> static uint64_t select(const T *a, size_t n, T *out, Pred pred) {
        return compact(
            cut(n), [&](chunk p) { return serial::count_if(a + p.start, p.length, pred); },
            [&](chunk p) { serial::select(a + p.start, p.length, out + p.kept, pred); });
    }
    static uint64_t allclose(const float *a, const float *b, size_t n, bench::is_close close) {
        return everywhere(n, [&](chunk p) {
            return serial::allclose(a + p.start, b + p.start, p.length, close);
        });
    }
    template <class T, class Same>
    static auto differences_in(const T *a, const T *b, size_t, size_t, size_t n, Same same) {
        const auto part = [&](chunk p) {
            return serial::differences_in(a, b, p.start, p.start + p.length, n, same);
        };
        return sum(cut(n), part, bench::differences<T, uint64_t>::none(n));
    }
    template <class T, class U> static uint64_t equal(const T *a, const U *b, size_t n) {
        return everywhere(
            n, [&](chunk p) { return serial::equal(a + p.start, b + p.start, p.length); });
    }
    template <class T> static uint64_t mismatch(const T *a, const T *b, size_t n) {
        return first(n,
                     [&](chunk p) { return serial::mismatch(a + p.start, b + p.start, p.length); });
    }
    template <class T> static uint64_t adjacent_find(const T *a, size_t n) {
        return first(n, [&](chunk p) {
            return serial::adjacent_find(a + p.start, std::min(p.length + 1, n - p.start));
        });
    }

    template <class T, class Same> static uint64_t count_runs(const T *a, size_t n, Same same) {
        return sum(cut_between_runs(a, n, same),
                   [&](chunk p) { return serial::count_runs(a + p.start, p.length, same); });
    }
    template <class T, class Same>
    static uint64_t unique_if(const T *a, size_t n, T *out, Same same) {
        return compact_runs(
            a, n, [&](chunk p) { serial::unique_if(a + p.start, p.length, out + p.kept, same); },
            same);
    }
    template <class T> static uint64_t unique(T *a, size_t n) {
        T *kept = bench::scratch<T>(n);
        return copy(kept, unique_copy(a, n, kept), a);
    }
    template <class T>
    static uint64_t unique_rows(const T *a, size_t n, size_t row_length, T *out, int64_t *offsets) {
        if (row_length > chunk_length)
            return bench::compact_rows(a, n, row_length, offsets, [&](const T *row, int64_t kept) {
                return unique_copy(row, row_length, out + kept);
            });
        return compact_runs_in_rows(a, n, row_length, offsets, [&](const T *row, size_t kept) {
            return serial::unique_copy(row, row_length, out + kept);
        });
    }
    template <class T, class Length>
    static uint64_t long_runs(const T *a, size_t n, size_t min_length, T *out, Length *lengths) {
        const auto write = [&](chunk p) {
            serial::long_runs(a + p.start, p.length, min_length, out + p.kept, lengths + p.kept);
        };
        const auto count = [&](chunk p) {
            uint64_t runs = 0;
            bench::for_each_run(a + p.start, p.length,
                                [&](size_t, size_t length) { runs += length >= min_length; });
            return runs;
        };
        return min_length > 1 ? compact(cut_between_runs(a, n), count, write)
                              : compact_runs(a, n, write);
    }
    template <class T, class Carry>
    static uint64_t unique_carrying(const T *a, size_t n, T *out, int32_t *carried, Carry carry) {
        return compact_runs(a, n, [&](chunk p) {
            serial::unique_carrying(a + p.start, p.length, out + p.kept, carried + p.kept,
                                    [&](size_t i) { return carry(p.start + i); });
        });
    }
    template <class T>
    static uint64_t unique_inverse(const T *a, size_t n, T *out, int64_t *inverse) {
        return compact_runs(a, n, [&](chunk p) {
            serial::unique_inverse(a + p.start, p.length, out, inverse + p.start, p.kept);
        });
    }

    template <class T> static void sort(T *a, size_t n) {
        std::sort(std::execution::par_unseq, a, a + n);
    }
    // A thread's share has to be long enough to pay for merging its counts.
    template <class T>
    static bench::value_counts<T> count_values(const T *a, size_t n, const peer_query &query) {
        const chunks all = cut_for_each_thread(n, std::max<size_t>(query.keys, chunk_length));
        std::vector<std::optional<bench::value_counts<T>>> parts(all.size());
        std::transform(par, all.begin(), all.end(), parts.begin(),
                       [&](chunk p) { return serial::count_values(a + p.start, p.length, query); });
        for (size_t i = 1; i < parts.size(); i++) parts[0]->add(*parts[i]);
        return std::move(*parts[0]);
    }
    template <class T>
    static void find_places(bench::value_counts<T> &all, const T *a, size_t n, int64_t *places) {
        each(cut(n), [&](chunk p) { all.find_places(a + p.start, p.length, places + p.start); });
    }
    template <class T>
    static uint64_t distinct_rows(const T *a, size_t n, size_t row_length, T *out, int64_t *counts,
                                  int64_t *offsets, const peer_query &query) {
        if (row_length > chunk_length)
            return bench::compact_rows(a, n, row_length, offsets, [&](const T *row, int64_t kept) {
                return distinct(row, row_length, out + kept, counts + kept, query);
            });
        T *sorted = bench::scratch<T>(n);
        copy(a, n, sorted);
        each(cut_between_rows(n, row_length), [&](chunk p) {
            for (size_t i = p.start; i < p.start + p.length; i += row_length)
                serial::sort(sorted + i, row_length);
        });
        return compact_runs_in_rows(sorted, n, row_length, offsets, [&](const T *row, size_t kept) {
            return serial::long_runs(row, row_length, 1, out + kept, counts + kept);
        });
    }
};

} // namespace

const char *std_parallel_version() {
    static const std::string version =
        std::string(std_version()) + ", oneTBB " + TBB_runtime_version();
    return version.c_str();
}

uniqd_status std_parallel_run(const peer_query *query, peer_answer *out, uniqd_error *err) {
    return bench::run<parallel_library>(query, out, err);
}

uniqd_status std_parallel_copy(void *to, const void *from, size_t bytes, uniqd_error *err) {
    return bench::guarded(err, [&] {
        parallel_library::copy(static_cast<const char *>(from), bytes, static_cast<char *>(to));
    });
}

// memcpy() does this only past a size that it takes from the cache's, which may be very large.
uniqd_status std_parallel_copy_past_cache(void *to, const void *from, size_t bytes,
                                          uniqd_error *err) {
#ifdef __SSE2__
    return bench::guarded(err, [&] {
        each(cut(bytes / sizeof(__m128i)), [&](chunk p) {
            for (size_t i = p.start; i < p.start + p.length; i++)
                _mm_stream_si128(static_cast<__m128i *>(to) + i,
                                 static_cast<const __m128i *>(from)[i]);
            _mm_sfence();
        });
    });
#else
    return std_parallel_copy(to, from, bytes, err);
#endif
}
