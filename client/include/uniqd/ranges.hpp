// Turns iterators, the standard library's, Thrust's and uniqd's own, into the arrays of a job.
#ifndef UNIQD_RANGES_HPP
#define UNIQD_RANGES_HPP

#include <memory>
#include <vector>

#include <uniqd/iterators.hpp>

namespace uniqd::detail {

// Recognising iterators

template <class It> using zipped = decltype(std::declval<It>().get_iterator_tuple());

template <class It>
using thrust_pointer =
    std::enable_if_t<std::is_same_v<typename It::raw_pointer, decltype(std::declval<It>().get())>>;

// Reverse and transform iterators have a base() too, so these three ask for the very type.
void make_normal_iterator();
template <template <class> class Normal, class Pointer>
auto as_thrust_vector(Normal<Pointer> it) -> std::enable_if_t<
    std::is_same_v<decltype(make_normal_iterator(it)), Normal<Normal<Pointer>>>>;
template <class It> using of_thrust_vector = decltype(as_thrust_vector(std::declval<It>()));

template <class It, class T = typename It::value_type, class = decltype(std::declval<It>().base())>
using of_std_vector = std::enable_if_t<std::is_same_v<It, typename std::vector<T>::iterator> ||
                                       std::is_same_v<It, typename std::vector<T>::const_iterator>>;

template <class It> constexpr bool of_gnu_container = false;
#ifdef __GLIBCXX__
template <class T, class Container>
inline constexpr bool of_gnu_container<__gnu_cxx::__normal_iterator<T *, Container>> = true;
#endif

struct anything {};
template <class It, class T = typename It::value_type>
using thrust_discard = std::enable_if_t<std::is_empty_v<T> && std::is_assignable_v<T &, anything> &&
                                        std::is_same_v<typename It::reference, T &>>;
template <class It>
constexpr bool discards = std::is_same_v<It, discard_iterator> || detected<thrust_discard, It>;

template <class It>
using inserter =
    std::enable_if_t<std::is_same_v<typename It::iterator_category, std::output_iterator_tag>>;

// Columns: iterators over one array

template <class T> struct column {
    using element = std::remove_const_t<T>;
    static constexpr bool is_writable = !std::is_const_v<T>;
    uniqd_array array; // with the greatest length, if its end is unknown
};

template <class T> column<T> column_at(T *data) { return {detail::view_of(data, UINT64_MAX)}; }

template <class T> column<T> column_of(const execution_policy &, const resident_iterator<T> &it) {
    return {it.rest()};
}

template <class It> auto column_of(const execution_policy &policy, const It &it) {
    if constexpr (std::is_pointer_v<It>) {
        auto found = detail::column_at(it);
        if (policy.pointers_are_on_device) found.array = on_device(policy, found.array);
        return found;
    } else if constexpr (detected<thrust_pointer, It>) {
        return detail::column_of(par.on(policy.stream), it.get());
    } else if constexpr (of_gnu_container<It> || detected<of_thrust_vector, It>) {
        return detail::column_of(host.on(policy.stream), it.base());
    } else if constexpr (detected<of_std_vector, It>) {
        return detail::column_of(host, it.base());
    } else {
        static_assert(never<It>,
                      "uniqd: an iterator must be a pointer, a contiguous container's, a "
                      "resident_vector's, or one zip of those; an output may also be a discard "
                      "iterator or an inserter. Write a transform into the predicate");
        return column<int>();
    }
}

template <class It> using column_for = decltype(detail::column_of(host, std::declval<It>()));

inline uint64_t least(uint64_t a, uint64_t b) { return a < b ? a : b; }

// Ranges: each has an array of up to so many elements

template <class It> struct plain_range : column_for<It> {
    plain_range(const execution_policy &policy, const It &first, uint64_t length)
        : column_for<It>(detail::column_of(policy, first)) {
        shorten(length);
    }
    void shorten(uint64_t length) { this->array.length = least(this->array.length, length); }
};

template <class... Its> class zip_range {
public:
    using element = columns<typename column_for<Its>::element...>;
    static constexpr bool is_writable = (column_for<Its>::is_writable && ...);
    uniqd_array array; // NOLINT(misc-non-private-member-variables-in-classes): as in a column

    template <class Zip>
    zip_range(const execution_policy &policy, const Zip &first, uint64_t length)
        : zip_range(policy, first.get_iterator_tuple(), std::index_sequence_for<Its...>()) {
        shorten(length);
    }
    zip_range(const zip_range &) = delete;
    zip_range &operator=(const zip_range &) = delete;

    void shorten(uint64_t length) {
        for (const uniqd_array &child : children_) length = least(length, child.length);
        for (uniqd_array &child : children_) child.length = length;
        array = uniqd_zip(&element::record, children_);
    }

private:
    template <class Tuple, size_t... I>
    zip_range(const execution_policy &policy, const Tuple &iterators, std::index_sequence<I...>)
        : array(), children_{child<I>(policy, iterators)...} {}

    template <size_t I, class Tuple>
    static uniqd_array child(const execution_policy &policy, const Tuple &iterators) {
        using std::get;
        return detail::column_of(policy, get<I>(iterators)).array;
    }

    uniqd_array children_[sizeof...(Its)];
};

template <template <class...> class Tuple, class... Its>
zip_range<Its...> zip_range_for(const Tuple<Its...> &);

template <class It, bool = detected<zipped, It>> struct range_for { using type = plain_range<It>; };
template <class It> struct range_for<It, true> {
    using type = decltype(detail::zip_range_for(std::declval<zipped<It>>()));
};
template <class It> using range = typename range_for<It>::type;
template <class It> using element_of = typename range<It>::element;

template <class It> struct input : range<It> {
    input(const execution_policy &policy, const It &first, std::ptrdiff_t length)
        : range<It>(policy, first, static_cast<uint64_t>(length)) {
        if (length < 0) throw error(UNIQD_E_INVALID, "a range ends before it begins");
        if (this->array.length < static_cast<uint64_t>(length))
            throw error(UNIQD_E_INVALID, "a range passes the end of its resident_vector");
    }
};

// Outputs: each takes up to so many elements of type T, and end() follows those that it got

template <class It, class T> struct direct_output : range<It> {
    static_assert(range<It>::is_writable, "uniqd: an output cannot be const");
    static_assert(std::is_same_v<element_of<It>, T>,
                  "uniqd: an output needs the element type of its input, as nothing is converted");

    direct_output(const execution_policy &policy, const It &first, uint64_t length)
        : range<It>(policy, first, length) {}
    static It end(const It &first, std::ptrdiff_t count) { return first + count; }
};

template <class It> struct discarded_output {
    uniqd_array array{};

    discarded_output(const execution_policy &, const It &, uint64_t) {}
    void shorten(uint64_t) {}
    static It end(const It &first, std::ptrdiff_t count) { return first + count; }
};

// The buffer's pages cost nothing until they are written.
template <class It, class T> struct buffered_output : plain_range<T *> {
    static_assert(!is_columns<T>, "uniqd: the output for a zip is a zip or a discard iterator");

    buffered_output(const execution_policy &, const It &, uint64_t length)
        : plain_range<T *>(host, std::allocator<T>().allocate(length), length), capacity_(length) {}
    buffered_output(const buffered_output &) = delete;
    buffered_output &operator=(const buffered_output &) = delete;
    ~buffered_output() { std::allocator<T>().deallocate(buffer(), capacity_); }

    [[nodiscard]] It end(It out, std::ptrdiff_t count) const {
        for (std::ptrdiff_t i = 0; i < count; i++) *out++ = buffer()[i];
        return out;
    }

private:
    [[nodiscard]] T *buffer() const { return static_cast<T *>(this->array.data); }
    uint64_t capacity_;
};

template <class It, class T>
using output = std::conditional_t<
    discards<It>, discarded_output<It>,
    std::conditional_t<detected<inserter, It>, buffered_output<It, T>, direct_output<It, T>>>;

// How many elements of out lie before the start of other.
inline uint64_t room_before(const uniqd_array &out, const uniqd_array &other) {
    uint64_t room = out.length;
    if (out.children) {
        for (uint32_t i = 0; i < out.record->field_count; i++)
            room = least(room, room_before(out.children[i], other));
    } else if (other.children) {
        for (uint32_t i = 0; i < other.record->field_count; i++)
            room = least(room, room_before(out, other.children[i]));
    } else if (out.data && other.length) {
        const auto start = reinterpret_cast<uintptr_t>(out.data);
        const auto next = reinterpret_cast<uintptr_t>(other.data);
        if (next > start) room = least(room, (next - start) / uniqd_element_size(out));
    }
    return room;
}

} // namespace uniqd::detail

#endif
