// Turns a job into a typed call on a peer library; shared by the CPU's and the GPU's peers.
#pragma once

#include <cstdint>
#include <exception>
#include <stdexcept>
#include <type_traits>

#include "proto/error.h"
#include "tests/bench/peer.h"

#ifdef __CUDACC__
#define ON_EITHER_SIDE __host__ __device__
#else
#define ON_EITHER_SIDE
#endif

namespace bench {

struct no_such_call : std::logic_error {
    no_such_call() : std::logic_error("no peer has such a call") {}
};

template <class T> struct equals {
    T value;
    ON_EITHER_SIDE bool operator()(T x) const { return x == value; }
};

template <class T> struct exceeds {
    T value;
    ON_EITHER_SIDE bool operator()(T x) const { return x > value; }
};

template <class T> T *elements(const uniqd_array &array) {
    return reinterpret_cast<T *>(static_cast<char *>(array.data) + array.offset);
}

template <class T> T operand(const uniqd_job &job) {
    return static_cast<T>(static_cast<int>(job.predicate.value.as.i));
}

// Every instantiation costs nvcc most of a second, so these exist for the signed integers alone.
template <class Library, class T> uint64_t call_for_integers(const uniqd_job &job) {
    const T *input = elements<T>(job.input);
    const size_t n = job.input.length;
    switch (job.operation) {
    case UNIQD_OP_COUNT:
        if (job.predicate.comparison != UNIQD_GT) break;
        return Library::count_if(input, n, exceeds<T>{operand<T>(job)});
    case UNIQD_OP_FIND:
        if (job.predicate.comparison != UNIQD_EQ) break;
        return Library::find(input, n, operand<T>(job));
    case UNIQD_OP_MISMATCH: return Library::mismatch(input, elements<const T>(job.other), n);
    case UNIQD_OP_ADJACENT_FIND: return Library::adjacent_find(input, n);
    case UNIQD_OP_UNIQUE_COUNT: return Library::unique_count(input, n);
    case UNIQD_OP_UNIQUE: return Library::unique(elements<T>(job.output), n);
    default: break;
    }
    throw no_such_call();
}

template <class Library, class T> uint64_t call(const uniqd_job &job) {
    const T *input = elements<T>(job.input);
    const size_t n = job.input.length;
    if (job.operation == UNIQD_OP_COUNT && job.predicate.comparison == UNIQD_EQ)
        return Library::count_if(input, n, equals<T>{operand<T>(job)});
    if (job.operation == UNIQD_OP_EQUAL)
        return Library::equal(input, elements<const T>(job.other), n);
    if (job.operation == UNIQD_OP_UNIQUE && input != elements<T>(job.output))
        return Library::unique_copy(input, n, elements<T>(job.output));
    if constexpr (std::is_integral_v<T> && std::is_signed_v<T>)
        return call_for_integers<Library, T>(job);
    throw no_such_call();
}

template <class Library> uint64_t call_with_type(const uniqd_job &job) {
    switch (job.input.type) {
    case UNIQD_BOOL: return call<Library, bool>(job);
    case UNIQD_I8: return call<Library, int8_t>(job);
    case UNIQD_I16: return call<Library, int16_t>(job);
    case UNIQD_I32: return call<Library, int32_t>(job);
    case UNIQD_I64: return call<Library, int64_t>(job);
    case UNIQD_F16: return call<Library, typename Library::half>(job);
    case UNIQD_F32: return call<Library, float>(job);
    case UNIQD_F64: return call<Library, double>(job);
    default: throw no_such_call();
    }
}

// Runs step, and lets no exception out to C.
template <class Step> uniqd_status guarded(uniqd_error *err, Step step) {
    try {
        step();
        return UNIQD_OK;
    } catch (const no_such_call &missing) {
        return error_set(err, UNIQD_E_UNAVAILABLE, "%s", missing.what());
    } catch (const std::exception &failure) {
        return error_set(err, UNIQD_E_DEVICE, "%s", failure.what());
    }
}

template <class Library>
uniqd_status run(const uniqd_job *job, uint64_t *answer, uniqd_error *err) {
    return guarded(err, [&] { *answer = call_with_type<Library>(*job); });
}

} // namespace bench
