// The layouts of C++'s types as elements, made by the compiler.
#ifndef UNIQD_ELEMENTS_HPP
#define UNIQD_ELEMENTS_HPP

#include <array>

#include <uniqd/execution.hpp>

// UNIQD_STRUCT(Vertex, x, y, z); lists up to 16 members to compare, as UNIQD_DEFINE_RECORD does.
// It goes in the struct's namespace, or in the global one, where every file that gives uniqd the
// struct sees it: a program has one layout for each type.
#define UNIQD_STRUCT(structure, ...)                                                               \
    [[maybe_unused]] constexpr auto uniqd_fields_of_(uniqd_struct_<structure>) {                   \
        return ::uniqd::detail::field_list({UNIQD_FIELDS_(structure, __VA_ARGS__)});               \
    }                                                                                              \
    static_assert(std::is_standard_layout_v<structure>, "uniqd: a struct needs a standard layout")

template <class> struct uniqd_struct_ {};

namespace uniqd::detail {

template <size_t N>
constexpr std::array<uniqd_field, N> field_list(const uniqd_field (&fields)[N]) {
    std::array<uniqd_field, N> list{};
    for (size_t i = 0; i < N; i++) list[i] = fields[i];
    return list;
}

template <class T> using number_type = decltype(uniqd_type_of_<T>::value);
template <class T> constexpr bool is_number = detected<number_type, T>;
template <class T> constexpr uniqd_type type_of = uniqd_type_of_<T>::value;

template <class T> struct items_of {};
template <class T, size_t N> struct items_of<T[N]> { using type = T; };
template <class T, size_t N> struct items_of<std::array<T, N>> { using type = T; };
template <class T> using item_type = typename items_of<T>::type;
template <class T> using numeric_items = number_type<item_type<T>>;
template <class T> using listed_fields = decltype(uniqd_fields_of_(uniqd_struct_<T>()));

// None for a type that can only be copied.
template <class T> constexpr auto find_fields() {
    if constexpr (is_number<T>) return field_list({{nullptr, type_of<T>, 0, 0}});
    else if constexpr (detected<numeric_items, T>)
        return field_list({{nullptr, type_of<item_type<T>>, 0, sizeof(T) / sizeof(item_type<T>)}});
    else if constexpr (detected<listed_fields, T>) return uniqd_fields_of_(uniqd_struct_<T>());
    else return std::array<uniqd_field, 0>{};
}

template <class T> inline constexpr auto fields_of = find_fields<T>();
template <class T>
inline constexpr uniqd_record record_of = {sizeof(T), fields_of<T>.size(), fields_of<T>.data()};

constexpr uint32_t numbers_in(const uniqd_field &field) { return field.count ? field.count : 1; }

constexpr uint32_t bytes_in(const uniqd_field &field) {
#define UNIQD_AS_SIZE_(c_type, tag)                                                                \
    if (field.type == (tag)) return numbers_in(field) * sizeof(c_type);
    UNIQD_C_TYPES_(UNIQD_AS_SIZE_)
#undef UNIQD_AS_SIZE_
    __builtin_unreachable(); // the compiler chose the type from that list
}

// A zip has one field for each column, so there a struct must be like an array of one type.
template <class T> constexpr bool is_uniform() {
    uint32_t end = 0;
    for (const uniqd_field &field : fields_of<T>) {
        if (field.type != fields_of<T>[0].type || field.offset != end) return false;
        end += bytes_in(field);
    }
    return end == sizeof(T);
}

template <class T> constexpr uniqd_field column_field() {
    if constexpr (is_number<T>) return fields_of<T>[0];
    uniqd_field field = {nullptr, UNIQD_U8, 0, 0};
    if constexpr (is_uniform<T>()) field.type = fields_of<T>[0].type;
    field.count = sizeof(T) / bytes_in(field);
    return field;
}

// The element of a zip.
template <class... T> struct columns {
    static constexpr std::array<uniqd_field, sizeof...(T)> fields = [] {
        std::array<uniqd_field, sizeof...(T)> packed = {column_field<T>()...};
        for (size_t i = 1; i < packed.size(); i++)
            packed[i].offset = packed[i - 1].offset + bytes_in(packed[i - 1]);
        return packed;
    }();
    static constexpr uniqd_record record = {(sizeof(T) + ...), sizeof...(T), fields.data()};
};

template <class T> constexpr bool is_columns = false;
template <class... T> inline constexpr bool is_columns<columns<T...>> = true;

template <class T> constexpr void require_column() {
    static_assert(is_uniform<T>(), "uniqd: to be compared in a zip, a struct needs a UNIQD_STRUCT "
                                   "that lists all its members in order, and they need one type");
}

// Padding and pointers must not be compared as bytes.
template <class T> constexpr void require_comparable(const T *) {
    static_assert(!fields_of<T>.empty(),
                  "uniqd: this element is no number; list a struct's members, as in "
                  "UNIQD_STRUCT(Vertex, x, y, z);");
}
template <class... T> constexpr void require_comparable(const columns<T...> *) {
    (require_column<T>(), ...);
}

template <class T> uniqd_array view_of(const T *data, uint64_t length) {
    static_assert(std::is_trivially_copy_constructible_v<T> && std::is_trivially_destructible_v<T>,
                  "uniqd: elements are copied as bytes, which this type does not allow");
    if constexpr (is_number<T>) return uniqd_view(type_of<T>, data, length);
    else return uniqd_view_records(&record_of<T>, data, length);
}

} // namespace uniqd::detail

#endif
