// Where the calls of uniqd.hpp run, and how they fail.
#ifndef UNIQD_EXECUTION_HPP
#define UNIQD_EXECUTION_HPP

#include <stdexcept>
#include <type_traits>
#include <utility>

#include <uniqd.h>

namespace uniqd {

class __attribute__((visibility("default"))) error : public std::runtime_error {
public:
    error(uniqd_status status, const char *message) : runtime_error(message), status_(status) {}
    [[nodiscard]] uniqd_status status() const noexcept { return status_; }

private:
    uniqd_status status_;
};

namespace detail {

// Calls a function of uniqd.h, less its last argument.
template <class Function, class... Arguments>
void checked(Function function, const Arguments &...arguments) {
    uniqd_error err;
    const uniqd_status status = function(arguments..., &err);
    if (status != UNIQD_OK) throw error(status, err.message);
}

template <class> constexpr bool never = false;

template <class, template <class...> class Probe, class... T> constexpr bool is_valid = false;
template <template <class...> class Probe, class... T>
inline constexpr bool is_valid<std::void_t<Probe<T...>>, Probe, T...> = true;

// Whether Probe<T...> is a type. Thrust's types are recognised by such probes, since their inline
// namespace rules out declaring them here.
template <template <class...> class Probe, class... T>
constexpr bool detected = is_valid<void, Probe, T...>;

// Each such declaration hides the program's own names, and leaves argument-dependent lookup.
void stream();
void derived_cast();
void must_perform_optional_stream_synchronization();

template <class Policy> using thrust_stream = decltype(stream(std::declval<Policy &>()));
template <class Policy>
using thrust_on_host = std::enable_if_t<!detected<thrust_stream, Policy>,
                                        decltype(&derived_cast(std::declval<Policy &>()))>;
template <class Policy> thrust_stream<Policy> stream_of(Policy &policy) { return stream(policy); }
template <class Policy> bool synchronizes(Policy &policy) {
    return must_perform_optional_stream_synchronization(policy);
}

} // namespace detail

// The process's one client, which connects at its first use as the environment says. It is never
// closed, so static objects can use it to the end.
__attribute__((visibility("default"))) inline uniqd_client *client() {
    static uniqd_client *const connected = [] {
        uniqd_client *opened = nullptr;
        detail::checked(uniqd_connect, nullptr, &opened);
        return opened;
    }();
    return connected;
}

struct execution_policy {
    bool pointers_are_on_device = false;
    bool nosync = false;
    void *stream = nullptr;
    uniqd_place place = UNIQD_ON_AUTO;
    const uniqd_allocator *allocator = nullptr;

    constexpr execution_policy() = default;
    constexpr execution_policy(bool on_device, bool returns_early)
        : pointers_are_on_device(on_device), nosync(returns_early) {}

    // thrust::device, thrust::cuda::par and par_nosync, with any stream.
    template <class Policy, class = detail::thrust_stream<Policy>>
    execution_policy(Policy thrust)
        : pointers_are_on_device(true), nosync(!detail::synchronizes(thrust)),
          stream(detail::stream_of(thrust)) {}

    // thrust::host and thrust::seq.
    template <class Policy, detail::thrust_on_host<Policy> = nullptr>
    constexpr execution_policy(Policy) {}

    [[nodiscard]] constexpr execution_policy on(void *cuda_stream) const {
        execution_policy policy = *this;
        policy.stream = cuda_stream;
        return policy;
    }
    [[nodiscard]] constexpr execution_policy at(uniqd_place where) const {
        execution_policy policy = *this;
        policy.place = where;
        return policy;
    }
    [[nodiscard]] constexpr execution_policy with(const uniqd_allocator *scratch) const {
        execution_policy policy = *this;
        policy.allocator = scratch;
        return policy;
    }
};

// A raw pointer is to host memory under host, which is the default, and to CUDA's under the others.
inline constexpr execution_policy host, par(true, false), par_nosync(true, true);

namespace detail {

inline uniqd_array on_device(const execution_policy &policy, const uniqd_array &view) {
#ifdef CUDA_API_PER_THREAD_DEFAULT_STREAM
    // NOLINTNEXTLINE(performance-no-int-to-ptr): cudaStreamPerThread
    if (!policy.stream) return uniqd_on_device(view, reinterpret_cast<void *>(2));
#endif
    return uniqd_on_device(view, policy.stream);
}

inline uniqd_job make_job(const execution_policy &policy, uniqd_operation operation,
                          const uniqd_array &input, const uniqd_predicate &predicate) {
    uniqd_job job = uniqd_make_job(operation, input);
    job.predicate = predicate;
    job.on = policy.place;
    job.nosync = policy.nosync;
    job.allocator = policy.allocator;
    return job;
}

inline uniqd_result run(const uniqd_job &job) {
    uniqd_result result;
    checked(uniqd_run, client(), &job, &result);
    return result;
}

} // namespace detail
} // namespace uniqd

#endif
