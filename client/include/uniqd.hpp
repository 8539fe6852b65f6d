// Thrust's calls, as jobs of libuniqd: C++17 that needs neither nvcc nor Thrust.
//
//     using namespace uniqd::placeholders;
//     auto odd = uniqd::count_if(v.begin(), v.end(), _1 > t && _1 % 2 == 1);
//     v.erase(uniqd::unique(v.begin(), v.end()), v.end());
//
// Each call takes an execution policy first, or none, and throws uniqd::error if its job fails.
#ifndef UNIQD_HPP
#define UNIQD_HPP

#include <uniqd/predicates.hpp>
#include <uniqd/ranges.hpp>
#include <uniqd/resident_vector.hpp>

namespace uniqd {
namespace detail {

inline std::ptrdiff_t difference(uint64_t count) { return static_cast<std::ptrdiff_t>(count); }

// Next is the element again, if the operation compares neighbours.
template <class... Next, class It, class Predicate>
uniqd_result scan(const execution_policy &policy, uniqd_operation operation, const It &first,
                  const It &last, const Predicate &predicate) {
    const input<It> in(policy, first, last - first);
    trace constants(false);
    return detail::run(make_job(policy, operation, in.array,
                                detail::translate<element_of<It>, Next...>(constants, predicate)));
}

template <class It1, class It2, class Same>
uniqd_result compare(const execution_policy &policy, uniqd_operation operation, const It1 &first1,
                     const It1 &last1, const It2 &first2, const Same &same) {
    static_assert(!std::is_same_v<It2, Same>, "uniqd: as in Thrust, the second range has no end");
    const input<It1> a(policy, first1, last1 - first1);
    const input<It2> b(policy, first2, last1 - first1);
    trace constants(false);
    uniqd_job job = make_job(policy, operation, a.array,
                             detail::translate<element_of<It1>, element_of<It2>>(constants, same));
    job.other = b.array;
    return detail::run(job);
}

inline uint64_t count_kept(uniqd_job job) {
    job.operation = job.operation == UNIQD_OP_UNIQUE ? UNIQD_OP_UNIQUE_COUNT : UNIQD_OP_COUNT;
    job.output = job.carry = job.carried = uniqd_array{};
    return detail::run(job).count;
}

// Thrust's outputs have no end, and need room only for what is kept. So each is taken to be as long
// as the input, or to reach to the next of the job's arrays. If the library finds that it passes
// the end of its allocation, the elements are counted first.
template <class Output, class Carried>
std::ptrdiff_t compact(uniqd_job job, Output &out, const uniqd_array &carry, Carried &carried) {
    if (!out.array.type && !carried.array.type) return difference(count_kept(job));
    for (const uniqd_array *other : std::initializer_list<const uniqd_array *>{
             &job.input, &carry, &out.array, &carried.array}) {
        out.shorten(room_before(out.array, *other));
        carried.shorten(room_before(carried.array, *other));
    }
    if (carried.array.type) job.carry = carry;
    job.output = out.array;
    job.carried = carried.array;
    uniqd_result result;
    uniqd_error err;
    const uniqd_status status = uniqd_run(client(), &job, &result, &err);
    if (status == UNIQD_OK) return difference(result.count);
    if (status != UNIQD_E_INVALID) throw error(status, err.message);

    const uint64_t count = count_kept(job);
    out.shorten(count);
    carried.shorten(count);
    job.output = out.array;
    job.carried = carried.array;
    return difference(detail::run(job).count);
}

// Keeps some keys, with the values beside them. Either output may discard.
template <class... Next, class Keys, class Values, class KeysOut, class ValuesOut, class Predicate>
std::pair<KeysOut, ValuesOut> keep(const execution_policy &policy, uniqd_operation operation,
                                   const Keys &first, std::ptrdiff_t length, const Values &values,
                                   const KeysOut &keys_out, const ValuesOut &values_out,
                                   const Predicate &predicate) {
    const input<Keys> in(policy, first, length);
    const input<Values> carry(policy, values, length);
    output<KeysOut, element_of<Keys>> out(policy, keys_out, in.array.length);
    output<ValuesOut, element_of<Values>> carried(policy, values_out, in.array.length);
    trace constants(false);
    const std::ptrdiff_t count = detail::compact(
        make_job(policy, operation, in.array,
                 detail::translate<element_of<Keys>, Next...>(constants, predicate)),
        out, carry.array, carried);
    return {out.end(keys_out, count), carried.end(values_out, count)};
}

} // namespace detail

// Counting and searching

template <class It, class Predicate>
std::ptrdiff_t count_if(const execution_policy &policy, It first, It last,
                        const Predicate &passes) {
    return detail::difference(detail::scan(policy, UNIQD_OP_COUNT, first, last, passes).count);
}

template <class It, class T>
std::ptrdiff_t count(const execution_policy &policy, It first, It last, const T &value) {
    return uniqd::count_if(policy, first, last, detail::equals<T>{{}, {}, {value}});
}

template <class It, class Predicate>
It find_if(const execution_policy &policy, It first, It last, const Predicate &passes) {
    return first +
           detail::difference(detail::scan(policy, UNIQD_OP_FIND, first, last, passes).index);
}

template <class It, class T>
It find(const execution_policy &policy, It first, It last, const T &value) {
    return uniqd::find_if(policy, first, last, detail::equals<T>{{}, {}, {value}});
}

template <class It, class Same = detail::equality>
It adjacent_find(const execution_policy &policy, It first, It last, const Same &same = {}) {
    return first + detail::difference(detail::scan<detail::element_of<It>>(
                                          policy, UNIQD_OP_ADJACENT_FIND, first, last, same)
                                          .index);
}

template <class It, class Same = detail::equality>
std::ptrdiff_t unique_count(const execution_policy &policy, It first, It last,
                            const Same &same = {}) {
    return detail::difference(
        detail::scan<detail::element_of<It>>(policy, UNIQD_OP_UNIQUE_COUNT, first, last, same)
            .count);
}

// Comparing

template <class It1, class It2, class Same = detail::equality>
bool equal(const execution_policy &policy, It1 first1, It1 last1, It2 first2,
           const Same &same = {}) {
    return detail::compare(policy, UNIQD_OP_EQUAL, first1, last1, first2, same).equal;
}

template <class It1, class It2, class Same = detail::equality>
std::pair<It1, It2> mismatch(const execution_policy &policy, It1 first1, It1 last1, It2 first2,
                             const Same &same = {}) {
    const std::ptrdiff_t index = detail::difference(
        detail::compare(policy, UNIQD_OP_MISMATCH, first1, last1, first2, same).index);
    return {first1 + index, first2 + index};
}

// Keeping. An element starts a run unless same(the one before it, it) holds.

template <class Keys, class Values, class KeysOut, class ValuesOut, class Same = detail::equality>
std::pair<KeysOut, ValuesOut> unique_by_key_copy(const execution_policy &policy, Keys first,
                                                 Keys last, Values values, KeysOut keys_out,
                                                 ValuesOut values_out, const Same &same = {}) {
    return detail::keep<detail::element_of<Keys>>(policy, UNIQD_OP_UNIQUE, first, last - first,
                                                  values, keys_out, values_out, same);
}

template <class Keys, class Values, class Same = detail::equality>
std::pair<Keys, Values> unique_by_key(const execution_policy &policy, Keys first, Keys last,
                                      Values values, const Same &same = {}) {
    return uniqd::unique_by_key_copy(policy, first, last, values, first, values, same);
}

template <class It, class Out, class Same = detail::equality>
Out unique_copy(const execution_policy &policy, It first, It last, Out out, const Same &same = {}) {
    return uniqd::unique_by_key_copy(policy, first, last, first, out, discard_iterator(), same)
        .first;
}

template <class It, class Same = detail::equality>
It unique(const execution_policy &policy, It first, It last, const Same &same = {}) {
    return uniqd::unique_copy(policy, first, last, first, same);
}

template <class It, class Out, class Predicate>
Out copy_if(const execution_policy &policy, It first, It last, Out out, const Predicate &passes) {
    return detail::keep(policy, UNIQD_OP_SELECT, first, last - first, first, out,
                        discard_iterator(), passes)
        .first;
}

template <class It, class Stencil, class Out, class Predicate>
Out copy_if(const execution_policy &policy, It first, It last, Stencil stencil, Out out,
            const Predicate &passes) {
    return detail::keep(policy, UNIQD_OP_SELECT, stencil, last - first, first, discard_iterator(),
                        out, passes)
        .second;
}

// Also to and from a resident_vector.
template <class It, class Out>
Out copy(const execution_policy &policy, It first, It last, Out out) {
    const detail::input<It> in(policy, first, last - first);
    const detail::output<Out, detail::element_of<It>> to(policy, out, in.array.length);
    uniqd_job job = detail::make_job(policy, UNIQD_OP_COPY, in.array, {});
    job.output = to.array;
    if (to.array.type) detail::run(job);
    return to.end(out, last - first);
}

// All of those, with no policy.
#define UNIQD_WITHOUT_POLICY_(name)                                                                \
    template <class It, class... Rest> auto name(It first, It last, Rest &&...rest) {              \
        return uniqd::name(host, first, last, rest...);                                            \
    }
UNIQD_WITHOUT_POLICY_(count_if)
UNIQD_WITHOUT_POLICY_(count)
UNIQD_WITHOUT_POLICY_(find_if)
UNIQD_WITHOUT_POLICY_(find)
UNIQD_WITHOUT_POLICY_(adjacent_find)
UNIQD_WITHOUT_POLICY_(unique_count)
UNIQD_WITHOUT_POLICY_(equal)
UNIQD_WITHOUT_POLICY_(mismatch)
UNIQD_WITHOUT_POLICY_(unique_by_key_copy)
UNIQD_WITHOUT_POLICY_(unique_by_key)
UNIQD_WITHOUT_POLICY_(unique_copy)
UNIQD_WITHOUT_POLICY_(unique)
UNIQD_WITHOUT_POLICY_(copy_if)
UNIQD_WITHOUT_POLICY_(copy)
#undef UNIQD_WITHOUT_POLICY_

} // namespace uniqd

#endif
