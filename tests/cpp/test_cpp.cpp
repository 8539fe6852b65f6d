// uniqd.hpp's algorithms, iterators and kinds of predicate, against the standard library.
#include <algorithm>
#include <functional>
#include <list>

#include "tests/cpp/support.hpp"

extern "C" {
#include "tests/support/cuda_program.h"
}

using namespace uniqd::placeholders;
using ints = std::vector<int>;

// A program's own functions, which argument-dependent lookup must not prefer to the header's.
template <class Task> void run(Task &&) = delete;
template <class... Arguments> void compact(Arguments &&...) = delete;
template <class T> void view_of(T *, uint64_t) = delete;

union Word {
    float real;
    uint32_t bits;
};
UNIQD_STRUCT(Word, real);

namespace {

enum class Side : uint8_t { left, right };
enum Level { LOW, HIGH };

struct Hit {
    int32_t track;
    Side side;
    float position[2];
    double energy;
    int serial;
};
UNIQD_STRUCT(Hit, track, side, position, energy);

struct Point {
    float x, y;
};
UNIQD_STRUCT(Point, x, y);

struct Undescribed {
    char tag;
    long number;
};

ints random_runs(rng *random, size_t length) {
    ints values(length);
    int value = 0;
    for (int &each : values) {
        if (rng_one_in(random, 3)) value = static_cast<int>(rng_below(random, 13)) - 6;
        each = value;
    }
    return values;
}

template <class It> ints fetched(It first, It last) {
    ints values;
    uniqd::copy(first, last, std::back_inserter(values));
    return values;
}

template <class Call> uniqd::error failure_of(Call call) {
    try {
        call();
    } catch (const uniqd::error &error) {
        return error;
    }
    ck_abort_msg("nothing was thrown");
    abort();
}

#define CHECK_THROWS(call, wanted_status, words)                                                   \
    do {                                                                                           \
        const uniqd::error error = failure_of([&] { (void)(call); });                              \
        ck_assert_msg(error.status() == (wanted_status) && strstr(error.what(), words), "%s",      \
                      error.what());                                                               \
    } while (0)

template <class Vector> void check_algorithms(const ints &values) {
    const auto first = values.begin(), last = values.end();
    const auto odd = [](auto x) { return x > -5 && x % 2 == -1; };
    const auto near = [](auto a, auto b) { return a / 3 == b / 3; };
    const Vector in(first, last);
    const auto begin = in.begin(), end = in.end();

    ck_assert(uniqd::count(begin, end, 3) == std::count(first, last, 3));
    ck_assert(uniqd::count_if(begin, end, odd(_1)) == std::count_if(first, last, odd));
    ck_assert(uniqd::find(begin, end, 3) - begin == std::find(first, last, 3) - first);
    ck_assert(uniqd::find_if(begin, end, odd(_1)) - begin ==
              std::find_if(first, last, odd) - first);
    ck_assert(uniqd::adjacent_find(begin, end) - begin == std::adjacent_find(first, last) - first);
    ck_assert(uniqd::adjacent_find(begin, end, _1 > _2) - begin ==
              std::adjacent_find(first, last, std::greater<>()) - first);

    ints changed = values;
    if (!changed.empty()) changed[changed.size() / 2]++;
    const Vector other(changed.begin(), changed.end());
    const auto differing = uniqd::mismatch(begin, end, other.begin());
    ck_assert(differing.first - begin == (last - first) / 2);
    ck_assert(differing.second - other.begin() == (last - first) / 2);
    ck_assert(uniqd::equal(begin, end, other.begin()) == values.empty());
    ck_assert(uniqd::equal(begin, end, other.begin(), _1 <= _2));

    ints wanted;
    std::unique_copy(first, last, std::back_inserter(wanted), near);
    Vector exact(wanted.size()), own = in;
    ck_assert(uniqd::unique_count(begin, end, near(_1, _2)) == wanted.end() - wanted.begin());
    ck_assert(uniqd::unique_copy(begin, end, exact.begin(), near(_1, _2)) == exact.end());
    ck_assert(fetched(exact.begin(), exact.end()) == wanted);
    own.resize(uniqd::unique(own.begin(), own.end(), near(_1, _2)) - own.begin());
    ck_assert(fetched(own.begin(), own.end()) == wanted);

    ints indices(values.size()), starts, odd_values, odd_indices;
    for (int i = 0; i < last - first; i++) {
        indices[i] = i;
        if (!i || values[i] != values[i - 1]) starts.push_back(i);
        if (odd(values[i])) odd_values.push_back(values[i]);
        if (odd(values[i])) odd_indices.push_back(i);
    }
    Vector keys = in, carried(indices.begin(), indices.end()), out(values.size());
    ck_assert(fetched(out.begin(), uniqd::copy_if(begin, end, out.begin(), odd(_1))) == odd_values);
    ck_assert(fetched(out.begin(), uniqd::copy_if(carried.begin(), carried.end(), begin,
                                                  out.begin(), odd(_1))) == odd_indices);
    const auto copied = uniqd::unique_by_key_copy(begin, end, carried.begin(),
                                                  uniqd::make_discard_iterator(), out.begin());
    ck_assert(copied.first - uniqd::discard_iterator() == starts.end() - starts.begin());
    ck_assert(fetched(out.begin(), copied.second) == starts);
    const auto ends = uniqd::unique_by_key(keys.begin(), keys.end(), carried.begin());
    wanted = values;
    wanted.erase(std::unique(wanted.begin(), wanted.end()), wanted.end());
    ck_assert(fetched(keys.begin(), ends.first) == wanted);
    ck_assert(fetched(carried.begin(), ends.second) == starts);
}

template <class Vector> void check_lengths() {
    rng random = rng_for(0);
    for (const size_t length : {0, 1, 2, 1000, 100003})
        check_algorithms<Vector>(random_runs(&random, length));
}

} // namespace

START_TEST(algorithms_on_vectors) { check_lengths<ints>(); }
END_TEST

START_TEST(algorithms_on_resident_vectors) {
    test_daemon_options options = {};
    options.gpus = TEST_SIMULATED_GPUS;
    test_daemon *daemon = test_daemon_start(options);
    use_address(daemon->unix_url);
    check_lengths<uniqd::resident_vector<int>>();

    const auto arrays = [] {
        uniqd_report report;
        ck_assert(uniqd_get_report(uniqd::client(), &report, nullptr) == UNIQD_OK);
        return report.arrays;
    };
    const uint64_t before = arrays();
    uniqd::resident_vector<int> vector(10, UNIQD_ON_GPU);
    vector.resize(20);
    ck_assert_uint_eq(arrays(), before + 1);
    vector = uniqd::resident_vector<int>();
    ck_assert_uint_eq(arrays(), before);
    test_daemon_stop(daemon);
}
END_TEST

START_TEST(a_resident_vector_has_an_end) {
    uniqd::resident_vector<int> two = {1, 2};
    const ints three = {1, 2, 3};
    CHECK_THROWS(uniqd::equal(three.begin(), three.end(), two.begin()), UNIQD_E_INVALID, "the end");
    CHECK_THROWS(uniqd::unique_copy(three.begin(), three.end(), two.begin()), UNIQD_E_OUTPUT_FULL,
                 "");
    two.resize(4);
    ck_assert(fetched(two.begin() + 1, two.end()) == (ints{2, 0, 0}));
}
END_TEST

START_TEST(an_output_needs_room_only_for_what_is_kept) {
    int memory[] = {-1, -1, -1, -1, 7, 7, 7, 8, 8, 8, 0, 1, 2, 3, 4, 5};
    const auto ends =
        uniqd::unique_by_key_copy(memory + 4, memory + 10, memory + 10, memory, memory + 2);
    ck_assert(ends.first == memory + 2 && ends.second == memory + 4);
    ck_assert(ints(memory, memory + 5) == (ints{7, 8, 0, 3, 7}));

    std::list<long> list;
    uniqd::copy_if(memory + 10, memory + 16, std::front_inserter(list), _1 % 2);
    ck_assert(list == (std::list<long>{5, 3, 1}));
    ck_assert(uniqd::copy_if(memory, memory + 16, uniqd::discard_iterator(10), _1 == 7) ==
              uniqd::discard_iterator(14));
}
END_TEST

START_TEST(unique_tests_neighbours_in_order) {
    ints values = {1, 2, 3, 2, 3, 9};
    ck_assert(uniqd::unique_count(values.begin(), values.end(), _1 < _2) == 2);
    values.erase(uniqd::unique(values.begin(), values.end(), abs(_1 - _2) <= 1), values.end());
    ck_assert(values == (ints{1, 9}));
}
END_TEST

START_TEST(zips) {
    ints rows = {0, 0, 0, 1, 1};
    std::vector<long> columns = {4, 4, -1, -1, -1};
    std::vector<Undescribed> payloads = {{'a', 1}, {'b', 2}, {'c', 3}, {'d', 4}, {'e', 5}};
    const auto first = uniqd::make_zip_iterator(rows.begin(), columns.data()), last = first + 5;
    ck_assert(uniqd::count(first, last, std::make_tuple(1, -1.0)) == 2);
    ck_assert(uniqd::find_if(first, last, get<0>(_1) - get<1>(_1) == 1) == first + 2);
    ck_assert(uniqd::count_if(first, last, "x[0] == 0") == 3);
    ck_assert(uniqd::unique_count(first, last, get<0>(_1) == get<0>(_2)) == 2);

    const unsigned long wrapped[] = {4, 4, ULONG_MAX, ULONG_MAX, 0};
    ck_assert(uniqd::mismatch(first, last, uniqd::make_zip_iterator(rows.data(), wrapped)).first ==
              first + 4);

    int kept_rows[2];
    Undescribed kept[2];
    const auto all = uniqd::make_zip_iterator(std::make_tuple(rows.cbegin(), payloads.cbegin()));
    const auto out = uniqd::make_zip_iterator(kept_rows, kept);
    ck_assert(uniqd::copy_if(all, all + 5, out, get<0>(_1)) == out + 2);
    ck_assert(kept_rows[1] == 1 && kept[0].tag == 'd' && kept[1].number == 5);

    ck_assert(uniqd::unique_by_key(first, last, payloads.begin()).first == first + 3);
    ck_assert(rows[2] == 1 && columns[1] == -1 && payloads[1].tag == 'c' && payloads[2].tag == 'd');
}
END_TEST

START_TEST(zips_of_structs_and_of_resident_vectors) {
    const uniqd::resident_vector<Point> points = {{0, 1}, {-0.0F, 1}, {0, 1}, {0, 2}};
    const char tags[] = "aabb";
    const auto first = uniqd::make_zip_iterator(tags, points.begin()), last = first + 4;
    ck_assert(uniqd::unique_count(first, last) == 3);
    ck_assert(uniqd::unique_count(first, last, get<1>(_1) == get<1>(_2)) == 2);
    ck_assert(uniqd::find_if(first, last, get<&Point::y>(get<1>(_1)) > 1) == first + 3);
    ck_assert(uniqd::find(first, last, std::make_tuple('b', Point{0, 1})) == first + 2);
}
END_TEST

START_TEST(structs) {
    const Hit hits[] = {{1, Side::left, {0, 0.1F}, 2, 10},
                        {1, Side::left, {0, 0.1F}, 2, 11},
                        {1, Side::right, {0, 0.5F}, 3, 12},
                        {-2, Side::right, {0, 0.5F}, 4, 13}};
    const Hit *const end = hits + 4;
    const auto height = get<1>(get<&Hit::position>(_1));
    ck_assert(uniqd::count(hits, end, hits[1]) == 2);
    ck_assert(uniqd::find_if(hits, end, hits[0] != _1) == hits + 2);
    ck_assert(uniqd::count_if(hits, end, height == 0.1F) == 2);
    ck_assert(uniqd::count_if(hits, end, height == 0.1) == 0);
    ck_assert(uniqd::find_if(hits, end,
                             get<&Hit::side>(_1) == Side::right && get<&Hit::energy>(_1) > 3) ==
              hits + 3);
    ck_assert(uniqd::count_if(hits, end, get<&Hit::track>(_1) < HIGH) == 1);
    ck_assert(uniqd::count_if(hits, end, uniqd::where("x.energy > $0", 2.5)) == 2);
    ck_assert(uniqd::unique_count(hits, end, get<&Hit::position>(_1) == get<&Hit::position>(_2)) ==
              2);
    ck_assert(uniqd::unique_count(hits, end, std::equal_to<Hit>()) == 3);

    Hit kept[3];
    ck_assert(uniqd::unique_copy(hits, end, kept) == kept + 3);
    ck_assert_int_eq(kept[1].serial, 12);
}
END_TEST

START_TEST(other_elements) {
    const std::string text = "aab\xff";
    ck_assert(uniqd::count(text.begin(), text.end(), 'a') == 2);
    ck_assert(uniqd::count(text.begin(), text.end(), 255) ==
              std::count(text.begin(), text.end(), 255));

    const std::u32string wide = U"aa\U0001F600";
    ck_assert(uniqd::count(wide.begin(), wide.end(), U'a') == 2);
    ck_assert(uniqd::equal(wide.begin(), wide.end(), L"aa\U0001F600"));
    ck_assert(uniqd::mismatch(wide.begin(), wide.end(), u"aa\uF600").first == wide.end() - 1);

    const std::complex<float> waves[] = {{1, 2}, {1, 2}, {1, 0}};
    ck_assert(uniqd::count(waves, waves + 3, waves[0]) == 2);
    ck_assert(uniqd::find(waves, waves + 3, 1.0F) == waves + 2);
    ck_assert(uniqd::adjacent_find(waves, waves + 3, _1 != _2) == waves + 1);

    const std::array<long long, 2> edges[] = {{1, 2}, {1, 3}, {1, 3}};
    ck_assert(uniqd::count(edges, edges + 3, edges[2]) == 2);
    ck_assert(uniqd::unique_count(edges, edges + 3, get<0>(_1) == get<0>(_2)) == 1);
}
END_TEST

START_TEST(comparators_and_strings) {
    const double a[] = {1.25, 2.5, -3}, b[] = {1.5, 2.75, -2.5};
    ck_assert(uniqd::equal(a, a + 3, b, std::less<>()));
    ck_assert(uniqd::mismatch(a, a + 3, b, std::equal_to<int>()).first == a + 2);
    ck_assert(uniqd::mismatch(a, a + 3, b, std::greater_equal<long>()).first == a + 2);
    ck_assert(uniqd::equal(a, a + 3, b, std::not_equal_to<float>()));
    ck_assert(uniqd::count_if(a, a + 3, std::logical_not<>()) == 0);
    ck_assert(uniqd::equal(a, a + 3, b, "abs(a - b) <= 0.5"));
    ck_assert(uniqd::count_if(a, a + 3, std::string("x % 2 == 1")) == 1);
    ck_assert(uniqd::count_if(a, a + 3, uniqd::where("$0 < x < $1", 1, 2.5F)) == 1);
}
END_TEST

// What keeps it a precompiled predicate, and one kernel for all values of its constants.
START_TEST(a_range_needs_no_cast) {
    uniqd::detail::trace constants(false);
    const uniqd_predicate range = uniqd::detail::translate<int8_t>(constants, _1 > -3 && _1 <= 9.5);
    ck_assert_str_eq(range.text, "((x > $0) && (x <= $1))");
    ck_assert_uint_eq(range.parameter_count, 2);
}
END_TEST

START_TEST(failures_throw) {
    int values[] = {1, 2, 3, 4};
    CHECK_THROWS(uniqd::count_if(values, values + 4, "x = 1"), UNIQD_E_INVALID, "write ==");
    CHECK_THROWS(uniqd::unique(values + 4, values), UNIQD_E_INVALID, "ends before");
    CHECK_THROWS(uniqd::unique_copy(values, values + 3, values + 1), UNIQD_E_INVALID, "overlaps");
    CHECK_THROWS(uniqd::count(uniqd::host.at(UNIQD_ON_GPU), values, values + 4, 1),
                 UNIQD_E_UNAVAILABLE, "gpu");
    const std::array<char, 65> wide[1] = {};
    CHECK_THROWS(uniqd::count(wide, wide + 1, wide[0]), UNIQD_E_LIMIT, "65 parameters");
    const Hit hit = {};
    CHECK_THROWS(uniqd::count_if(&hit, &hit + 1, get<&Hit::serial>(_1) == 0), UNIQD_E_INVALID,
                 "does not list");
    Word word = {1};
    CHECK_THROWS(uniqd::count_if(&word, &word + 1, get<&Word::bits>(_1) == 1), UNIQD_E_INVALID,
                 "does not list");
}
END_TEST

START_TEST(device_pointers_in_a_stream) {
    ck_assert(cuda_open(false));
    void *const stream = stream_open();
    const auto policy = uniqd::par.on(stream).at(UNIQD_ON_STREAM);
    const ints values = {4, 4, 5, 5, 5, 4};
    int *const in = static_cast<int *>(device_alloc(PLAIN, 6 * sizeof(int)));
    int *const out = static_cast<int *>(device_alloc(PLAIN, 3 * sizeof(int)));
    uniqd::copy(uniqd::par.on(stream), values.begin(), values.end(), in);

    ck_assert(uniqd::count_if(policy, in, in + 6, _1 % 2 == 1) == 3);
    ck_assert(uniqd::equal(policy, in, in + 6, values.begin()));
    ck_assert(uniqd::unique_copy(policy, in, in + 6, out) == out + 3);
    ck_assert(uniqd::equal(policy, out, out + 3, ints{4, 5, 4}.begin()));

    const uniqd::resident_vector<int> resident = {1, 1, 2, 2, 3, 3};
    ck_assert(uniqd::unique_copy(uniqd::par, resident.begin(), resident.end(), out) == out + 3);
    ck_assert(uniqd::equal(policy, out, out + 3, ints{1, 2, 3}.begin()));

    const auto pairs = uniqd::make_zip_iterator(in, in + 3);
    ck_assert(uniqd::unique(uniqd::par_nosync.on(stream), pairs, pairs + 3) == pairs + 2);
    device_free(PLAIN, out, 3 * sizeof(int));
    device_free(PLAIN, in, 6 * sizeof(int));
}
END_TEST

Suite *test_suite() {
    Suite *suite = suite_create("cpp");
    TCase *tests = test_case(suite, "algorithms");
    tcase_add_checked_fixture(tests, use_no_daemon, nullptr);
    tcase_add_test(tests, algorithms_on_vectors);
    tcase_add_test(tests, algorithms_on_resident_vectors);
    tcase_add_test(tests, a_resident_vector_has_an_end);
    tcase_add_test(tests, an_output_needs_room_only_for_what_is_kept);
    tcase_add_test(tests, unique_tests_neighbours_in_order);
    tcase_add_test(tests, zips);
    tcase_add_test(tests, zips_of_structs_and_of_resident_vectors);
    tcase_add_test(tests, structs);
    tcase_add_test(tests, other_elements);
    tcase_add_test(tests, comparators_and_strings);
    tcase_add_test(tests, a_range_needs_no_cast);
    tcase_add_test(tests, failures_throw);
    tcase_add_test(tests, device_pointers_in_a_stream);
    add_conversion_tests(suite);
    return suite;
}
