// Symbolic values. Called with these, a predicate writes itself as an expression, whose casts are
// the conversions that the compiler would have made, and whose parameters are its constants.
#ifndef UNIQD_TERMS_HPP
#define UNIQD_TERMS_HPP

#include <forward_list>
#include <initializer_list>
#include <limits>
#include <string>
#include <tuple>

#include <uniqd/elements.hpp>

namespace uniqd::detail {

template <class T> uniqd_scalar scalar_of(T value) {
    static_assert(std::is_arithmetic_v<T> && sizeof(T) <= 8,
                  "uniqd: a constant must be an integer of up to 64 bits, a float or a double");
    if constexpr (std::is_floating_point_v<T>) return uniqd_real(value);
    else if constexpr (std::is_signed_v<T>) return uniqd_int(value);
    else return uniqd_uint(value);
}

// One call of a predicate. The text follows from the types alone, so only the first call writes it.
// In the others every text is null, and just the parameters are gathered.
class trace {
public:
    explicit trace(bool writes) : writes_(writes) {}

    [[nodiscard]] uniqd_predicate with_text(const char *text) const {
        return uniqd_where_with(text, parameters_, count_);
    }

    template <class... Parts> const char *write(Parts... parts) {
        return writes_ ? join({parts...}) : nullptr;
    }
    const char *cast(uniqd_type type, const char *text) {
        return writes_ ? join({uniqd_type_name(type), "(", text, ")"}) : nullptr;
    }
    const char *number_at(const char *element, uint32_t index) {
        return write(element, "[", digits(index), "]");
    }
    // The library refuses a count that is past its limit.
    const char *parameter(uniqd_scalar value) {
        if (count_ < UNIQD_MAX_PARAMETERS) parameters_[count_] = value;
        return write("$", digits(count_++));
    }
    // Adds to a conjunction, which starts as null.
    const char *both(const char *so_far, const char *next) {
        return so_far ? write(so_far, " && ", next) : next;
    }

    template <class T> const char *equals(const char *number, T value) {
        return write(number, " == ", parameter(scalar_of(value)));
    }
    template <class T> const char *equals(const char *number, std::complex<T> value) {
        const char *real = equals(write(number, ".real"), value.real());
        return both(real, equals(write(number, ".imag"), value.imag()));
    }
    // Whether the numbers of an element, from the first, are those of a record in memory.
    const char *equals_record(const char *element, uint32_t first, const uniqd_record &record,
                              const void *value) {
        const char *all = nullptr;
        for (uint32_t i = 0; i < record.field_count; i++) {
            const uniqd_field &field = record.fields[i];
            const char *bytes = static_cast<const char *>(value) + field.offset;
            for (uint32_t k = 0; k < numbers_in(field); k++, bytes += uniqd_type_size(field.type))
                all = both(all, equals_stored(number_at(element, first++), field.type, bytes));
        }
        return all;
    }

private:
    template <class T> static T load(const void *bytes) {
        T value;
        memcpy(&value, bytes, sizeof value);
        return value;
    }
    const char *equals_stored(const char *number, uniqd_type type, const void *bytes) {
#define UNIQD_AS_EQUALS_(c_type, tag)                                                              \
    if (type == (tag)) return equals(number, load<c_type>(bytes));
        UNIQD_C_TYPES_(UNIQD_AS_EQUALS_)
#undef UNIQD_AS_EQUALS_
        return nullptr;
    }

    const char *digits(uint32_t number) { return writes_ ? print(number) : nullptr; }
    __attribute__((cold, noinline)) const char *print(uint32_t number) {
        return texts_.emplace_front(std::to_string(number)).c_str();
    }
    __attribute__((cold, noinline)) const char *join(std::initializer_list<const char *> parts) {
        std::string &text = texts_.emplace_front();
        for (const char *part : parts) text += part;
        return text.c_str();
    }

    bool writes_;
    uint32_t count_ = 0;
    std::forward_list<std::string> texts_;
    uniqd_scalar parameters_[UNIQD_MAX_PARAMETERS];
};

// A value of type T. A number's text binds tighter than any operator. That of a struct, an array or
// a zip's columns is the name of the element that holds it.
template <class T> struct term {
    trace *owner;
    const char *text;
    uint32_t first = 0; // of its numbers, among that element's
    bool is_whole = false;
};

template <class T> constexpr bool is_term = false;
template <class T> inline constexpr bool is_term<term<T>> = true;

template <class T> struct value_of { using type = T; };
template <class T> struct value_of<term<T>> { using type = T; };

// A proxy, such as an element of a device_vector.
template <class T>
using proxied = std::enable_if_t<std::is_convertible_v<T, typename T::value_type>>;

// The arithmetic type that C++ takes T for, if any.
template <class T> auto as_arithmetic() {
    if constexpr (std::is_arithmetic_v<T>) return T();
    else if constexpr (std::is_enum_v<T> && std::is_convertible_v<T, int>) return +T();
    else if constexpr (std::is_enum_v<T>) return std::underlying_type_t<T>();
    else if constexpr (detected<proxied, T>) return as_arithmetic<typename T::value_type>();
}
template <class Operand>
using arithmetic_of = decltype(as_arithmetic<typename value_of<Operand>::type>());

// Conversions

template <class To, class T> const char *converted(trace &owner, const T &constant) {
    return owner.parameter(scalar_of(static_cast<To>(static_cast<arithmetic_of<T>>(constant))));
}

template <class To, class T> const char *converted(trace &owner, const term<T> &number) {
    static_assert(is_number<To>, "uniqd: there is no arithmetic in long double or in 128 bits");
    return type_of<To> == type_of<T> ? number.text : owner.cast(type_of<To>, number.text);
}

// Expressions compare exact values, so there an integer needs no cast that keeps its value. Without
// one, a range of x runs as a precompiled predicate.
template <class From, class To>
constexpr bool keeps_value = std::is_integral_v<From> &&
                             (std::is_signed_v<To> ||
                              !std::is_signed_v<From>)&&(std::numeric_limits<From>::digits <=
                                                         std::numeric_limits<To>::digits);

template <class To, class Operand> const char *compared(trace &owner, const Operand &operand) {
    if constexpr (is_term<Operand> && keeps_value<arithmetic_of<Operand>, To>) return operand.text;
    else return converted<To>(owner, operand);
}

template <class Operand> const char *tested(trace &owner, const Operand &operand) {
    if constexpr (is_term<Operand>) return operand.text;
    else return converted<bool>(owner, operand);
}

// Parts of elements

template <class Part, class T> term<Part> part_at(const term<T> &whole, uint32_t index) {
    if constexpr (is_number<Part>)
        return {whole.owner, whole.owner->number_at(whole.text, whole.first + index)};
    else return {whole.owner, whole.text, whole.first + index};
}

template <size_t I, class... T> auto item(const term<columns<T...>> &zip) {
    using Column = std::tuple_element_t<I, std::tuple<T...>>;
    require_column<Column>();
    uint32_t index = 0;
    for (size_t i = 0; i != I; i++) index += numbers_in(columns<T...>::fields[i]);
    return part_at<Column>(zip, index);
}

template <size_t I, class T> term<item_type<T>> item(const term<T> &array) {
    static_assert(I < sizeof(T) / sizeof(item_type<T>), "uniqd: this index is past the array");
    return part_at<item_type<T>>(array, I);
}

template <size_t I, class Tuple> auto item(const Tuple &constant) {
    using std::get;
    return get<I>(constant);
}

template <class T, class Member, class Owner>
term<std::remove_const_t<Member>> member(const term<T> &structure, Member Owner::*pointer) {
    require_comparable(static_cast<T *>(nullptr));
    alignas(T) const char bytes[sizeof(T)] = {};
    const auto *address = &(reinterpret_cast<const T *>(bytes)->*pointer);
    // In a union, an offset alone does not tell the members apart.
    constexpr uniqd_field like = column_field<std::remove_const_t<Member>>();
    uint32_t index = 0;
    for (const uniqd_field &field : fields_of<T>) {
        if (bytes + field.offset == reinterpret_cast<const char *>(address) &&
            field.type == like.type && field.count == like.count)
            return part_at<std::remove_const_t<Member>>(structure, index);
        index += numbers_in(field);
    }
    throw error(UNIQD_E_INVALID, "the predicate reads a member that UNIQD_STRUCT does not list");
}

// Operators

template <class Operator, class Left, class Right> auto operate(const Left &, const Right &);

template <class Equal, class Left, class Right, size_t... I>
const char *equal_columns(const Left &left, const Right &right, std::index_sequence<I...>) {
    const char *all = nullptr;
    ((all = left.owner->both(all, operate<Equal>(item<I>(left), item<I>(right)).text)), ...);
    return all;
}

template <class T> constexpr size_t column_count = std::tuple_size<T>::value;
template <class... T> inline constexpr size_t column_count<term<columns<T...>>> = sizeof...(T);

// For what is no real number.
template <class Equal, class T, class Right>
const char *equal_parts(const term<T> &left, const Right &right) {
    trace &owner = *left.owner;
    require_comparable(static_cast<T *>(nullptr));
    if constexpr (std::is_same_v<Right, term<T>>) {
        if (is_number<T> || (left.is_whole && right.is_whole))
            return owner.write(left.text, " == ", right.text);
    }
    if constexpr (is_columns<T>) {
        static_assert(column_count<term<T>> == column_count<Right>,
                      "uniqd: this compares tuples of two sizes");
        return equal_columns<Equal>(left, right, std::make_index_sequence<column_count<Right>>());
    } else if constexpr (is_term<Right>) {
        static_assert(std::is_same_v<Right, term<T>>, "uniqd: these two types cannot be compared");
        const char *all = nullptr;
        for (uint32_t i = 0; i < numbers_in(column_field<T>()); i++)
            all =
                owner.both(all, owner.write(owner.number_at(left.text, left.first + i),
                                            " == ", owner.number_at(right.text, right.first + i)));
        return all;
    } else {
        // As a T it could lose bits, which C++ would compare.
        static_assert(!std::is_scalar_v<T>, "uniqd: compare a number with an integer of up to 64 "
                                            "bits, a float or a double");
        const T &value = right;
        if constexpr (is_number<T>) return owner.equals(left.text, value);
        else return owner.equals_record(left.text, left.first, record_of<T>, &value);
    }
}

enum class operator_kind { arithmetic, division, shift, equality, order, logical };

template <class Operator, class Left, class Right>
auto operate_on_numbers(trace &owner, const Left &left, const Right &right) {
    using A = arithmetic_of<Left>;
    using B = arithmetic_of<Right>;
    using Result = typename Operator::template result<A, B>;
    constexpr operator_kind kind = Operator::kind;
    const char *a, *b;
    if constexpr (kind == operator_kind::logical) {
        a = tested(owner, left);
        b = tested(owner, right);
    } else if constexpr (std::is_same_v<Result, bool>) {
        a = compared<decltype(A() + B())>(owner, left);
        b = compared<decltype(A() + B())>(owner, right);
    } else {
        // A shift has its left operand's type, and any count that C++ defines fits in a byte.
        a = converted<Result>(owner, left);
        b = converted<std::conditional_t<kind == operator_kind::shift, uint8_t, Result>>(owner,
                                                                                         right);
    }
    if constexpr (std::is_same_v<Result, bool>)
        return term<bool>{&owner, owner.write("(", a, Operator::infix, b, ")")};
    else if constexpr (kind == operator_kind::division && std::is_integral_v<Result>)
        return term<Result>{
            &owner,
            owner.cast(type_of<Result>,
                       owner.write(Operator::infix[1] == '/' ? "div(" : "rem(", a, ", ", b, ")"))};
    else
        return term<Result>{&owner,
                            owner.cast(type_of<Result>, owner.write(a, Operator::infix, b))};
}

// At least one operand is a term; the other may be a constant.
template <class Operator, class Left, class Right>
auto operate(const Left &left, const Right &right) {
    if constexpr (!std::is_void_v<arithmetic_of<Left>> && !std::is_void_v<arithmetic_of<Right>>) {
        if constexpr (is_term<Left>) return operate_on_numbers<Operator>(*left.owner, left, right);
        else return operate_on_numbers<Operator>(*right.owner, left, right);
    } else if constexpr (Operator::kind != operator_kind::equality) {
        static_assert(never<Left>, "uniqd: structs, zips and complex numbers take only == and !=; "
                                   "pick a number, as in get<0>(_1) or get<&Vertex::x>(_1)");
    } else if constexpr (!is_term<Left>) {
        return operate<Operator>(right, left);
    } else {
        const char *same = equal_parts<typename Operator::equal>(left, right);
        const bool negates = Operator::infix[1] == '!';
        return term<bool>{left.owner, left.owner->write(negates ? "(!(" : "((", same, "))")};
    }
}

// name, symbol, kind
// clang-format off
#define UNIQD_BINARY_OPERATORS_(X)                                                                 \
    X(equal_to, ==, equality) X(not_equal_to, !=, equality)                                        \
    X(less, <, order) X(less_equal, <=, order) X(greater, >, order) X(greater_equal, >=, order)    \
    X(logical_and, &&, logical) X(logical_or, ||, logical)                                         \
    X(plus, +, arithmetic) X(minus, -, arithmetic) X(multiplies, *, arithmetic)                    \
    X(bit_and, &, arithmetic) X(bit_or, |, arithmetic) X(bit_xor, ^, arithmetic)                   \
    X(divides, /, division) X(modulus, %, division)                                                \
    X(shift_left, <<, shift) X(shift_right, >>, shift)
// clang-format on

#define UNIQD_UNARY_OPERATORS_(X) X(unary_plus, +) X(negate, -) X(bit_not, ~) X(logical_not, !)

// NOLINTBEGIN(bugprone-macro-parentheses): names and operators
#define UNIQD_AS_BINARY_(name, symbol, its_kind)                                                   \
    struct name {                                                                                  \
        static constexpr operator_kind kind = operator_kind::its_kind;                             \
        static constexpr const char *infix = " " #symbol " ";                                      \
        using equal = equal_to;                                                                    \
        template <class A, class B>                                                                \
        using result = decltype(std::declval<A>() symbol std::declval<B>());                       \
    };
#define UNIQD_AS_UNARY_(name, symbol)                                                              \
    struct name {                                                                                  \
        template <class T> static auto apply(const term<T> &number) {                              \
            using Result = decltype(symbol + std::declval<arithmetic_of<T>>());                    \
            return prefixed<Result>(#symbol, number);                                              \
        }                                                                                          \
    };
// NOLINTEND(bugprone-macro-parentheses)

template <class Result, class T> term<Result> prefixed(const char *prefix, const term<T> &number) {
    trace &owner = *number.owner;
    if constexpr (std::is_same_v<Result, bool>)
        return {&owner, owner.write("(", prefix, number.text, ")")};
    else
        return {&owner,
                owner.cast(type_of<Result>,
                           owner.write(prefix, "(", converted<Result>(owner, number), ")"))};
}

UNIQD_BINARY_OPERATORS_(UNIQD_AS_BINARY_)
UNIQD_UNARY_OPERATORS_(UNIQD_AS_UNARY_)
#undef UNIQD_AS_BINARY_
#undef UNIQD_AS_UNARY_

struct absolute {
    template <class T> static auto apply(const term<T> &number) {
        return prefixed<decltype(+arithmetic_of<T>())>("abs", number);
    }
};

template <class To> struct cast_to {
    template <class T> static auto apply(const term<T> &value) {
        if constexpr (std::is_void_v<arithmetic_of<To>>) return value;
        else return term<To>{value.owner, converted<To>(*value.owner, value)};
    }
};

template <auto Key> struct part {
    template <class T> static auto apply(const term<T> &whole) {
        if constexpr (std::is_member_object_pointer_v<decltype(Key)>)
            return detail::member(whole, Key);
        else return item<Key>(whole);
    }
};

} // namespace uniqd::detail

#endif
