// uniqd's own iterators. They are positions for its algorithms, and cannot be dereferenced.
#ifndef UNIQD_ITERATORS_HPP
#define UNIQD_ITERATORS_HPP

#include <cstddef>
#include <iterator>
#include <tuple>

#include <uniqd/elements.hpp>

namespace uniqd {
namespace detail {

// The rest of an iterator's arithmetic, from its += and its difference.
template <class Iterator> struct position {
    using difference_type = std::ptrdiff_t;
    using iterator_category = std::random_access_iterator_tag;
    using pointer = void;
    using reference = void;

    friend Iterator operator+(Iterator at, difference_type steps) { return at += steps; }
    friend Iterator operator+(difference_type steps, Iterator at) { return at += steps; }
    friend Iterator operator-(Iterator at, difference_type steps) { return at += -steps; }
    friend Iterator &operator-=(Iterator &at, difference_type steps) { return at += -steps; }
    friend Iterator &operator++(Iterator &at) { return at += 1; }
    friend Iterator &operator--(Iterator &at) { return at += -1; }
    friend bool operator==(const Iterator &a, const Iterator &b) { return a - b == 0; }
    friend bool operator!=(const Iterator &a, const Iterator &b) { return a - b != 0; }
    friend bool operator<(const Iterator &a, const Iterator &b) { return a - b < 0; }
    friend bool operator<=(const Iterator &a, const Iterator &b) { return a - b <= 0; }
    friend bool operator>(const Iterator &a, const Iterator &b) { return a - b > 0; }
    friend bool operator>=(const Iterator &a, const Iterator &b) { return a - b >= 0; }
};

} // namespace detail

// An output that only counts.
class discard_iterator : public detail::position<discard_iterator> {
public:
    using value_type = void;

    explicit discard_iterator(difference_type index = 0) : index_(index) {}
    discard_iterator &operator+=(difference_type steps) {
        index_ += steps;
        return *this;
    }
    friend difference_type operator-(const discard_iterator &a, const discard_iterator &b) {
        return a.index_ - b.index_;
    }

private:
    difference_type index_;
};

inline discard_iterator make_discard_iterator(std::ptrdiff_t index = 0) {
    return discard_iterator(index);
}

template <class... Iterators>
class zip_iterator : public detail::position<zip_iterator<Iterators...>> {
public:
    using value_type = std::tuple<typename std::iterator_traits<Iterators>::value_type...>;

    zip_iterator() = default;
    explicit zip_iterator(std::tuple<Iterators...> iterators) : iterators_(std::move(iterators)) {}
    [[nodiscard]] const std::tuple<Iterators...> &get_iterator_tuple() const { return iterators_; }
    zip_iterator &operator+=(std::ptrdiff_t steps) {
        std::apply([steps](Iterators &...each) { ((each += steps), ...); }, iterators_);
        return *this;
    }
    friend std::ptrdiff_t operator-(const zip_iterator &a, const zip_iterator &b) {
        return std::get<0>(a.iterators_) - std::get<0>(b.iterators_);
    }

private:
    std::tuple<Iterators...> iterators_;
};

template <class... Iterators>
zip_iterator<Iterators...> make_zip_iterator(std::tuple<Iterators...> iterators) {
    return zip_iterator<Iterators...>(std::move(iterators));
}

template <class... Iterators> zip_iterator<Iterators...> make_zip_iterator(Iterators... iterators) {
    return zip_iterator<Iterators...>(std::tuple<Iterators...>(iterators...));
}

// A position in a resident_vector.
template <class T> class resident_iterator : public detail::position<resident_iterator<T>> {
public:
    using value_type = std::remove_const_t<T>;

    resident_iterator() = default;
    resident_iterator(const uniqd_array &whole, std::ptrdiff_t index)
        : whole_(whole), index_(index) {}
    operator resident_iterator<const value_type>() const { return {whole_, index_}; }

    // The elements from here to the end.
    [[nodiscard]] uniqd_array rest() const {
        return uniqd_subarray(whole_, static_cast<uint64_t>(index_), UINT64_MAX);
    }
    resident_iterator &operator+=(std::ptrdiff_t steps) {
        index_ += steps;
        return *this;
    }
    friend std::ptrdiff_t operator-(const resident_iterator &a, const resident_iterator &b) {
        return a.index_ - b.index_;
    }

private:
    uniqd_array whole_{};
    std::ptrdiff_t index_ = 0;
};

} // namespace uniqd

#endif
