/* Describes a struct's fields, with their types taken from the compiler, in C17 and in C++17.
 *
 *     struct particle { int32_t cell; float position[3]; };
 *     UNIQD_DEFINE_RECORD(particle_record, struct particle, cell, position);
 *     ... uniqd_view_records(&particle_record, particles, length) ...
 */
#ifndef UNIQD_FIELDS_H
#define UNIQD_FIELDS_H

#include <uniqd/types.h>

/* Defines a static uniqd_record of up to 16 members, which compare in the order given. Members
 * that are left out are copied, but never looked at. */
#define UNIQD_DEFINE_RECORD(name, structure, ...)                                                  \
    static const uniqd_field name##_fields[] = {UNIQD_FIELDS_(structure, __VA_ARGS__)};            \
    static const uniqd_record name = {sizeof(structure),                                           \
                                      sizeof(name##_fields) / sizeof(uniqd_field), name##_fields}

/* clang-format off */
/* The initialiser of a uniqd_field. The member is an integer, enum, bool, float, double or complex
 * number, or an array of one of those; any other does not compile. */
#define UNIQD_FIELD(structure, member)                                                             \
    {#member, UNIQD_TYPE_OF(((structure *)0)->member), offsetof(structure, member),                \
     UNIQD_COUNT_OF_(((structure *)0)->member)}

/* UNIQD_TYPE_OF(lvalue) is the uniqd_type of such a value, or of such an array's items. Names that
 * end in an underscore are not for programs. */

#define UNIQD_C_TYPES_(X)                                                                          \
    X(bool, UNIQD_BOOL)                                                                            \
    X(char, (char)-1 < 0 ? UNIQD_I8 : UNIQD_U8)                                                    \
    X(signed char, UNIQD_I8)                                                                       \
    X(short, UNIQD_I16)                                                                            \
    X(int, UNIQD_I32)                                                                              \
    X(long, sizeof(long) == 8 ? UNIQD_I64 : UNIQD_I32)                                             \
    X(long long, UNIQD_I64)                                                                        \
    X(unsigned char, UNIQD_U8)                                                                     \
    X(unsigned short, UNIQD_U16)                                                                   \
    X(unsigned, UNIQD_U32)                                                                         \
    X(unsigned long, sizeof(long) == 8 ? UNIQD_U64 : UNIQD_U32)                                    \
    X(unsigned long long, UNIQD_U64)                                                               \
    X(float, UNIQD_F32)                                                                            \
    X(double, UNIQD_F64)                                                                           \
    UNIQD_C_COMPLEX_TYPES_(X)

#ifdef __cplusplus
extern "C++" {
#include <complex>
#include <type_traits>

#define UNIQD_C_COMPLEX_TYPES_(X) X(std::complex<float>, UNIQD_C64) X(std::complex<double>, UNIQD_C128)

template <class T, bool = std::is_enum_v<T>> struct uniqd_type_of_;
template <class T> struct uniqd_type_of_<T, true> : uniqd_type_of_<std::underlying_type_t<T>> {};
#define UNIQD_AS_TRAIT_(c_type, type)                                                              \
    template <> struct uniqd_type_of_<c_type> : std::integral_constant<uniqd_type, (type)> {};
UNIQD_C_TYPES_(UNIQD_AS_TRAIT_)

/* In C these are other names for integers. */
template <> struct uniqd_type_of_<wchar_t>
    : uniqd_type_of_<std::conditional_t<std::is_signed_v<wchar_t>, std::make_signed_t<wchar_t>,
                                        std::make_unsigned_t<wchar_t>>> {};
template <> struct uniqd_type_of_<char16_t> : uniqd_type_of_<uint16_t> {};
template <> struct uniqd_type_of_<char32_t> : uniqd_type_of_<uint32_t> {};
#ifdef __cpp_char8_t
template <> struct uniqd_type_of_<char8_t> : uniqd_type_of_<uint8_t> {};
#endif
}

#define UNIQD_BARE_(lvalue) std::remove_cv_t<std::remove_reference_t<decltype(lvalue)>>
#define UNIQD_TYPE_OF(lvalue) uniqd_type_of_<std::remove_extent_t<UNIQD_BARE_(lvalue)>>::value
#define UNIQD_COUNT_OF_(lvalue) std::extent_v<UNIQD_BARE_(lvalue)>
#else
#define UNIQD_C_COMPLEX_TYPES_(X) X(float _Complex, UNIQD_C64) X(double _Complex, UNIQD_C128)

/* By address, which tells an array from a pointer. */
/* NOLINTBEGIN(bugprone-macro-parentheses): c_type is a type */
#define UNIQD_AS_TYPE_(c_type, type)                                                               \
    , c_type *: (type), const c_type *: (type), c_type (*)[]: (type), const c_type (*)[]: (type)
#define UNIQD_AS_ITEM_SIZE_(c_type, type)                                                          \
    , c_type (*)[]: sizeof(c_type), const c_type (*)[]: sizeof(c_type)
/* NOLINTEND(bugprone-macro-parentheses) */

#define UNIQD_TYPE_OF(lvalue) _Generic(&(lvalue) UNIQD_C_TYPES_(UNIQD_AS_TYPE_))
#define UNIQD_COUNT_OF_(lvalue)                                                                    \
    (sizeof(lvalue) / (_Generic(&(lvalue) UNIQD_C_TYPES_(UNIQD_AS_ITEM_SIZE_), default: SIZE_MAX)))
#endif
/* clang-format on */

#define UNIQD_FIELDS_(s, ...)                                                                      \
    UNIQD_SEVENTEENTH_(__VA_ARGS__, UNIQD_16_, UNIQD_15_, UNIQD_14_, UNIQD_13_, UNIQD_12_,         \
                       UNIQD_11_, UNIQD_10_, UNIQD_9_, UNIQD_8_, UNIQD_7_, UNIQD_6_, UNIQD_5_,     \
                       UNIQD_4_, UNIQD_3_, UNIQD_2_, UNIQD_1_, )                                   \
    (s, __VA_ARGS__)
#define UNIQD_SEVENTEENTH_(a, b, c, d, e, f, g, h, i, j, k, l, m, n, o, p, chosen, ...) chosen
#define UNIQD_1_(s, member) UNIQD_FIELD(s, member)
#define UNIQD_2_(s, member, ...) UNIQD_FIELD(s, member), UNIQD_1_(s, __VA_ARGS__)
#define UNIQD_3_(s, member, ...) UNIQD_FIELD(s, member), UNIQD_2_(s, __VA_ARGS__)
#define UNIQD_4_(s, member, ...) UNIQD_FIELD(s, member), UNIQD_3_(s, __VA_ARGS__)
#define UNIQD_5_(s, member, ...) UNIQD_FIELD(s, member), UNIQD_4_(s, __VA_ARGS__)
#define UNIQD_6_(s, member, ...) UNIQD_FIELD(s, member), UNIQD_5_(s, __VA_ARGS__)
#define UNIQD_7_(s, member, ...) UNIQD_FIELD(s, member), UNIQD_6_(s, __VA_ARGS__)
#define UNIQD_8_(s, member, ...) UNIQD_FIELD(s, member), UNIQD_7_(s, __VA_ARGS__)
#define UNIQD_9_(s, member, ...) UNIQD_FIELD(s, member), UNIQD_8_(s, __VA_ARGS__)
#define UNIQD_10_(s, member, ...) UNIQD_FIELD(s, member), UNIQD_9_(s, __VA_ARGS__)
#define UNIQD_11_(s, member, ...) UNIQD_FIELD(s, member), UNIQD_10_(s, __VA_ARGS__)
#define UNIQD_12_(s, member, ...) UNIQD_FIELD(s, member), UNIQD_11_(s, __VA_ARGS__)
#define UNIQD_13_(s, member, ...) UNIQD_FIELD(s, member), UNIQD_12_(s, __VA_ARGS__)
#define UNIQD_14_(s, member, ...) UNIQD_FIELD(s, member), UNIQD_13_(s, __VA_ARGS__)
#define UNIQD_15_(s, member, ...) UNIQD_FIELD(s, member), UNIQD_14_(s, __VA_ARGS__)
#define UNIQD_16_(s, member, ...) UNIQD_FIELD(s, member), UNIQD_15_(s, __VA_ARGS__)

#endif
