// Predicates written with _1 and _2, as in Thrust.
#ifndef UNIQD_PLACEHOLDERS_HPP
#define UNIQD_PLACEHOLDERS_HPP

#include <uniqd/terms.hpp>

namespace uniqd {
namespace detail {

// Each of these is called with a term for each element, and gives a term or a constant.
struct expression {};
template <class T> constexpr bool is_expression = std::is_base_of_v<expression, T>;

template <int N> struct argument : expression {
    template <class First, class... Second>
    const auto &operator()(const First &first, const Second &...second) const {
        static_assert(N <= 1 + sizeof...(Second),
                      "uniqd: this algorithm tests one element, so there is no _2");
        if constexpr (N == 1 || sizeof...(Second) == 0) return first;
        else return (second, ...);
    }
};

template <class T> struct constant {
    T value;
    template <class... Terms> const T &operator()(const Terms &...) const { return value; }
};

template <class T> using operand = std::conditional_t<is_expression<T>, T, constant<T>>;

template <class Operator, class Operand> struct unary : expression {
    Operand inner;
    template <class... Terms> auto operator()(const Terms &...terms) const {
        return Operator::apply(inner(terms...));
    }
};

template <class Operator, class Left, class Right> struct binary : expression {
    operand<Left> left;
    operand<Right> right;
    template <class... Terms> auto operator()(const Terms &...terms) const {
        const auto &first = left(terms...); // so that parameters are numbered from the left
        return operate<Operator>(first, right(terms...));
    }
};

// Thrust's placeholders and the standard comparators apply these operators to terms.
template <class... T>
using if_symbolic = std::enable_if_t<((is_expression<T> || is_term<T>) || ...), int>;

// NOLINTBEGIN(bugprone-macro-parentheses): names and operators
#define UNIQD_AS_BINARY_(name, symbol, kind)                                                       \
    template <class Left, class Right, if_symbolic<Left, Right> = 0>                               \
    constexpr auto operator symbol(const Left &left, const Right &right) {                         \
        if constexpr (is_term<Left> || is_term<Right>) return operate<name>(left, right);          \
        else return binary<name, Left, Right>{{}, {left}, {right}};                                \
    }
#define UNIQD_AS_UNARY_(name, symbol)                                                              \
    template <class T, if_symbolic<T> = 0> constexpr auto operator symbol(const T &inner) {        \
        if constexpr (is_term<T>) return name::apply(inner);                                       \
        else return unary<name, T>{{}, inner};                                                     \
    }
// NOLINTEND(bugprone-macro-parentheses)
UNIQD_BINARY_OPERATORS_(UNIQD_AS_BINARY_)
UNIQD_UNARY_OPERATORS_(UNIQD_AS_UNARY_)
#undef UNIQD_AS_BINARY_
#undef UNIQD_AS_UNARY_

template <class Operator, class T>
using function_of = std::enable_if_t<is_expression<T>, unary<Operator, T>>;

} // namespace detail

namespace placeholders {

inline constexpr detail::argument<1> _1{};
inline constexpr detail::argument<2> _2{};

// get<0>(_1) is a zip's column or an array's item, and get<&Vertex::x>(_1) a struct's member.
template <auto Key, class T>
constexpr detail::function_of<detail::part<Key>, T> get(const T &whole) {
    return {{}, whole};
}

// As static_cast.
template <class To, class T>
constexpr detail::function_of<detail::cast_to<To>, T> cast(const T &number) {
    static_assert(detail::is_number<To> && std::is_scalar_v<To>, "uniqd: cast to a real number");
    return {{}, number};
}

template <class T> constexpr detail::function_of<detail::absolute, T> abs(const T &number) {
    return {{}, number};
}

} // namespace placeholders
} // namespace uniqd

#endif
