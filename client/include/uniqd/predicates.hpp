// Turns each kind of predicate into a uniqd_predicate.
#ifndef UNIQD_PREDICATES_HPP
#define UNIQD_PREDICATES_HPP

#include <uniqd/placeholders.hpp>

namespace uniqd {
namespace detail {

template <size_t N> struct text_with {
    const char *text;
    std::array<uniqd_scalar, N> parameters;
};

} // namespace detail

// An expression with its $0, $1 and so on. It points to the text.
template <class... Values>
detail::text_with<sizeof...(Values)> where(const char *text, const Values &...values) {
    return {text, {detail::scalar_of(static_cast<detail::arithmetic_of<Values>>(values))...}};
}

namespace detail {

// The predicates of the overloads that have none.
using equality = binary<equal_to, argument<1>, argument<2>>;
template <class T> using equals = binary<equal_to, argument<1>, T>;

template <template <class> class Actor, class Eval>
auto as_thrust_actor(const Actor<Eval> &) -> std::enable_if_t<std::is_base_of_v<Eval, Actor<Eval>>>;
void make_actor();
template <class F>
using thrust_actor =
    decltype(as_thrust_actor(make_actor(std::declval<F>())), as_thrust_actor(std::declval<F>()));

// std::less<T>, thrust::less<T> and their kin, whose namespaces are those with a not_fn().
void not_fn();
template <class F, class = void> struct standard_function {};
template <template <class> class F, class T>
struct standard_function<F<T>, std::enable_if_t<std::is_empty_v<F<T>>>> {
    using argument_type = T;
    template <class U> using with = F<U>;
};
template <class F, class Standard = standard_function<F>,
          class = decltype(not_fn(std::declval<typename Standard::template with<int>>()))>
using transparent = typename Standard::template with<void>::is_transparent;

// std::identity and cuda::std::identity, the usual test of a stencil.
template <class F, class = typename F::is_transparent, class = decltype(not_fn(std::declval<F>()))>
using identity = std::enable_if_t<std::is_same_v<std::invoke_result_t<F, trace &>, trace &>>;

// Our own are not probed, which for a complex constant would have g++ print a note on its ABI.
template <class F> constexpr bool takes_terms() {
    if constexpr (is_expression<F>) return true;
    else return detected<thrust_actor, F> || detected<identity, F>;
}

template <class F, class... Terms> auto call(const F &function, const Terms &...terms) {
    if constexpr (takes_terms<F>()) {
        return function(terms...);
    } else if constexpr (detected<transparent, F>) {
        using T = typename standard_function<F>::argument_type;
        const auto result =
            typename standard_function<F>::template with<void>()(cast_to<T>::apply(terms)...);
        if constexpr (std::is_same_v<decltype(result), const term<bool>>) return result;
        else return cast_to<T>::apply(result);
    } else {
        static_assert(never<F>,
                      "uniqd: a lambda or a function cannot be translated. Write it with "
                      "uniqd::placeholders: [=](int x) { return x > t && x % 2 == 1; } becomes "
                      "_1 > t && _1 % 2 == 1, a second argument is _2, and x.energy is "
                      "get<&Hit::energy>(_1)");
        return term<bool>{};
    }
}

template <class T> constexpr bool has_parameters = false;
template <size_t N> inline constexpr bool has_parameters<text_with<N>> = true;

template <class T> constexpr bool is_too_wide = std::is_arithmetic_v<T> && !is_number<T>;

template <class F, class A, class... B> const char *traced(trace &owner, const F &function) {
    static_assert(!(is_too_wide<A> || ... || is_too_wide<B>),
                  "uniqd: an element in long double or in 128 bits can only be copied");
    const auto result = detail::call(function, term<A>{&owner, sizeof...(B) ? "a" : "x", 0, true},
                                     term<B>{&owner, "b", 0, true}...);
    static_assert(!std::is_void_v<arithmetic_of<std::remove_const_t<decltype(result)>>>,
                  "uniqd: a predicate must give a truth or a number");
    return result.text;
}

// The text is never freed, so static objects can use it to the end.
__attribute__((cold, noinline)) inline const char *kept(const char *text) {
    const size_t bytes = strlen(text) + 1;
    return static_cast<const char *>(memcpy(new char[bytes], text, bytes));
}

template <class F, class... Elements> const char *text_of(const F &function) {
    trace writer(true);
    return kept(traced<F, Elements...>(writer, function));
}

// The result points into the predicate and into constants.
template <class A, class... B, class F>
uniqd_predicate translate(trace &constants, const F &predicate) {
    if constexpr (std::is_same_v<F, equality> && sizeof...(B) && (std::is_same_v<A, B> && ...)) {
        require_comparable(static_cast<A *>(nullptr));
        return {};
    } else if constexpr (std::is_convertible_v<const F &, const char *>) {
        return uniqd_where(predicate);
    } else if constexpr (std::is_same_v<F, std::string>) {
        return uniqd_where(predicate.c_str());
    } else if constexpr (has_parameters<F>) {
        return uniqd_where_with(predicate.text, predicate.parameters.data(),
                                static_cast<uint32_t>(predicate.parameters.size()));
    } else {
        static const char *const text = text_of<F, A, B...>(predicate);
        traced<F, A, B...>(constants, predicate);
        return constants.with_text(text);
    }
}

} // namespace detail
} // namespace uniqd

#endif
