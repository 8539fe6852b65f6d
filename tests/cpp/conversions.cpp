// Placeholder predicates against the same lambdas, for every pair of types. Each lambda is generic:
// called with numbers it is the reference, and called with placeholders it gives the predicate.
#include <algorithm>
#include <cmath>

#include "tests/cpp/support.hpp"

using namespace uniqd::placeholders;

namespace {

enum { SAMPLES = 300 };

__extension__ typedef __int128 wide;

struct type_facts {
    const char *name;
    bool is_integer, is_signed;
    int digits;
};

template <class T> type_facts facts_of() {
    return {uniqd_type_name(uniqd_type_of_<T>::value), std::is_integral_v<T>, std::is_signed_v<T>,
            std::numeric_limits<T>::digits};
}

// Small numbers, the neighbours of the powers of two at which types end or round, and any bits.
wide random_integer(rng *random) {
    static const int powers[] = {0, 0, 1, 2, 4, 7, 8, 15, 16, 24, 31, 32, 53, 63};
    if (rng_one_in(random, 5)) return rng_next(random) >> rng_below(random, 64);
    const wide near = (wide{1} << RNG_PICK(random, powers)) + rng_below(random, 3) - 1;
    return rng_one_in(random, 3) ? -near : near;
}

template <class T> T narrowed(wide integer, rng *random) {
    static const double specials[] = {0.1,      -0.0,      1e-40, 1e30, std::nan(""),
                                      HUGE_VAL, -HUGE_VAL, 0.5,   -2.75};
    if (std::is_floating_point_v<T> && rng_one_in(random, 4)) return T(RNG_PICK(random, specials));
    return std::is_same_v<T, bool> ? T(integer & 1) : T(integer);
}

// Whether C++17 defines the operator, which computes in that type, on those numbers.
bool is_defined(const std::string &symbol, type_facts type, long double a, long double b) {
    if (!type.is_integer) return true;
    const int bits = type.digits + type.is_signed;
    const bool shifts = symbol == "<<" || symbol == ">>", divides = symbol == "/" || symbol == "%";
    if ((shifts && (b < 0 || b >= bits)) || (divides && b == 0)) return false;
    if (!type.is_signed) return true;
    const wide x = wide(a), y = wide(b), limit = wide{1} << type.digits;
    if (symbol == "<<") return x >= 0 && x << y < 2 * limit;
    const wide exact = symbol == "+"   ? x + y
                       : symbol == "-" ? x - y
                       : symbol == "*" ? x * y
                       : divides       ? x / y
                                       : 0;
    return exact >= -limit && exact < limit;
}

template <class A, class B> struct samples {
    A a[SAMPLES];
    B b[SAMPLES];

    explicit samples(rng *random) {
        for (int i = 0; i < SAMPLES; i++) {
            const wide integer = random_integer(random);
            a[i] = narrowed<A>(integer, random);
            b[i] = narrowed<B>(rng_one_in(random, 4) ? integer : random_integer(random), random);
        }
    }

    void require(bool agrees, const char *what, int i) const {
        if (!agrees)
            ck_abort_msg("%s, with the %s %.21Lg and the %s %.21Lg", what, facts_of<A>().name,
                         static_cast<long double>(a[i]), facts_of<B>().name,
                         static_cast<long double>(b[i]));
    }
};

// Each operator by itself must give C++'s very value. A or B stands for a constant.
#define CHECK_OPERATOR(left, symbol, right)                                                        \
    for (int i = 0; i < SAMPLES; i++) {                                                            \
        const A a = data.a[i];                                                                     \
        const B b = data.b[i];                                                                     \
        using Result = decltype(a symbol b);                                                       \
        if (!std::is_same_v<Result, bool> && !is_defined(#symbol, facts_of<Result>(), a, b))       \
            continue;                                                                              \
        const Result value = a symbol b;                                                           \
        data.require(uniqd::equal(uniqd::host, &a, &a + 1, &b, (left symbol right) == value) !=    \
                         std::isnan(value),                                                        \
                     #left " " #symbol " " #right, i);                                             \
    }

// NOLINTBEGIN(bugprone-*,cert-str34-c): C++'s silent conversions are the subject
template <class A, class B> void check_operators(const samples<A, B> &data) {
    CHECK_OPERATOR(_1, +, _2)
    CHECK_OPERATOR(_1, /, _2)
    CHECK_OPERATOR(a, -, _2)
    CHECK_OPERATOR(_1, /, b)
    if constexpr (std::is_integral_v<A> && std::is_integral_v<B>) {
        CHECK_OPERATOR(_1, %, _2)
        CHECK_OPERATOR(_1, <<, _2)
    }
}

// The operators that convert their operands as one of those does.
template <class A, class B> void check_other_operators(const samples<A, B> &data) {
    CHECK_OPERATOR(_1, -, _2)
    CHECK_OPERATOR(_1, *, _2)
    CHECK_OPERATOR(_1, !=, _2)
    CHECK_OPERATOR(_1, <=, _2)
    CHECK_OPERATOR(_1, &&, _2)
    CHECK_OPERATOR(_1, ||, b)
    if constexpr (std::is_integral_v<A> && std::is_integral_v<B>) {
        CHECK_OPERATOR(_1, &, _2)
        CHECK_OPERATOR(_1, |, _2)
        CHECK_OPERATOR(_1, ^, b)
        CHECK_OPERATOR(_1, %, b)
        CHECK_OPERATOR(_1, >>, _2)
        CHECK_OPERATOR(_1, >>, b)
        CHECK_OPERATOR(a, >>, _2)
        CHECK_OPERATOR(a, <<, _2)
    }
}

template <class A, class B> void check_algorithms(const samples<A, B> &data) {
    const A *const first = data.a, *const last = first + SAMPLES;
    const auto less = [](auto a, auto b) { return a < b; };
    for (int i = 0; i < SAMPLES; i++) {
        const B b = data.b[i];
        const auto within = [b](auto x) { return x >= b || b / 2 > x; };
        data.require(uniqd::count(first, last, b) == std::count(first, last, b), "count", i);
        data.require(uniqd::count_if(first, last, within(_1)) == std::count_if(first, last, within),
                     "count_if", i);
        data.require(uniqd::mismatch(first + i, last, data.b + i) ==
                         std::mismatch(first + i, last, data.b + i),
                     "mismatch", i);
        data.require(uniqd::mismatch(first + i, last, data.b + i, less(_1, _2)) ==
                         std::mismatch(first + i, last, data.b + i, less),
                     "mismatch by <", i);
    }
}

template <class A, class B> void check_cast(const samples<A, B> &data) {
    using limits = std::numeric_limits<B>;
    for (int i = 0; i < SAMPLES; i++) {
        const A a = data.a[i];
        const bool fits = a > limits::lowest() - 1.0L && a < limits::max() + 1.0L;
        if (std::is_floating_point_v<A> && limits::is_integer && !std::is_same_v<B, bool> && !fits)
            continue;
        const B value = static_cast<B>(a);
        data.require(uniqd::count_if(&a, &a + 1, cast<B>(_1) == value) != std::isnan(value), "cast",
                     i);
    }
}

template <class A> void check_unary(const samples<A, A> &data) {
    for (int i = 0; i < SAMPLES; i++) {
        const A a = data.a[i];
        const auto gives = [&](auto predicate, auto value) {
            return uniqd::count_if(&a, &a + 1, predicate == value) != std::isnan(value);
        };
        data.require(gives(+_1, +a) && gives(!_1, !a), "+ or !", i);
        if constexpr (std::is_integral_v<A>) data.require(gives(~_1, ~+a), "~", i);
        if (!is_defined("-", facts_of<decltype(-a)>(), 0, a)) continue;
        data.require(gives(-_1, -a) && gives(abs(_1), a < A() ? -a : +a), "- or abs", i);
    }
}
// NOLINTEND(bugprone-*,cert-str34-c)

template <class A, class B> void check_pair(rng *random) {
    const samples<A, B> data(random);
    check_operators(data);
    check_algorithms(data);
    check_cast(data);
    if constexpr (std::is_same_v<A, B>) check_unary(data);
    // Every pair would take long to compile.
    if constexpr (std::is_same_v<A, B> || (std::is_same_v<A, int8_t> && sizeof(B) >= 4))
        check_other_operators(data);
}

template <class A, class... B> void check_against(rng *random) { (check_pair<A, B>(random), ...); }
template <class... T> void check_all(rng *random) { (check_against<T, T...>(random), ...); }

} // namespace

START_TEST(placeholders_compute_as_cpp_does) {
    rng random = rng_for(0);
#ifdef __clang_analyzer__ // more pairs would show the linter no more code
    check_all<int, float>(&random);
#else
    check_all<bool, int8_t, uint8_t, int16_t, uint16_t, int32_t, uint32_t, int64_t, uint64_t, float,
              double>(&random);
#endif
}
END_TEST

void add_conversion_tests(Suite *suite) {
    TCase *tests = test_case(suite, "conversions");
    tcase_add_checked_fixture(tests, use_no_daemon, nullptr);
    tcase_add_test(tests, placeholders_compute_as_cpp_does);
}
