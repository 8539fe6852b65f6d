// A vector that the daemon keeps, on a GPU if it has one.
#ifndef UNIQD_RESIDENT_VECTOR_HPP
#define UNIQD_RESIDENT_VECTOR_HPP

#include <uniqd/ranges.hpp>

namespace uniqd {

template <class T> class resident_vector {
public:
    using value_type = T;
    using size_type = size_t;
    using iterator = resident_iterator<T>;
    using const_iterator = resident_iterator<const T>;

    resident_vector() = default;
    // Its bytes are zero.
    explicit resident_vector(size_t length, uniqd_place on = UNIQD_ON_AUTO) : place_(on) {
        if (length)
            detail::checked(uniqd_alloc_resident_like, client(),
                            detail::view_of<T>(nullptr, length), on, &array_);
    }
    template <class It, class = typename std::iterator_traits<It>::iterator_category>
    resident_vector(It first, It last, uniqd_place on = UNIQD_ON_AUTO)
        : resident_vector(detail::input<It>(host, first, last - first).array.length, on) {
        static_assert(
            std::is_same_v<detail::element_of<It>, T>,
            "uniqd: a resident_vector needs its own element type, as nothing is converted");
        detail::checked(uniqd_copy, client(), detail::input<It>(host, first, last - first).array,
                        array_);
    }
    resident_vector(std::initializer_list<T> values)
        : resident_vector(values.begin(), values.end()) {}
    resident_vector(const resident_vector &other)
        : resident_vector(other.begin(), other.end(), other.place_) {}
    resident_vector(resident_vector &&other) noexcept { swap(other); }
    resident_vector &operator=(resident_vector other) noexcept {
        swap(other);
        return *this;
    }
    // If this fails, the array has gone with its connection, or will.
    ~resident_vector() { // NOLINT(bugprone-exception-escape): with a handle, there is a client
        if (array_.handle) uniqd_free(client(), array_, nullptr);
    }

    void swap(resident_vector &other) noexcept {
        std::swap(array_, other.array_);
        std::swap(place_, other.place_);
    }

    // Shrinking keeps the memory; growing moves the elements.
    void resize(size_t length) {
        if (length <= size()) {
            array_.length = length;
            return;
        }
        resident_vector longer(length, place_);
        detail::checked(uniqd_copy, client(), array_, longer.array_);
        swap(longer);
    }

    [[nodiscard]] size_t size() const { return array_.length; }
    [[nodiscard]] bool empty() const { return size() == 0; }
    [[nodiscard]] iterator begin() { return {array_, 0}; }
    [[nodiscard]] iterator end() { return begin() + static_cast<std::ptrdiff_t>(size()); }
    [[nodiscard]] const_iterator begin() const { return {array_, 0}; }
    [[nodiscard]] const_iterator end() const {
        return begin() + static_cast<std::ptrdiff_t>(size());
    }

    // For the calls of uniqd.h, with uniqd::client().
    [[nodiscard]] uniqd_array array() const { return array_; }

private:
    uniqd_array array_ = detail::view_of<T>(nullptr, 0);
    uniqd_place place_ = UNIQD_ON_AUTO;
};

} // namespace uniqd

#endif
