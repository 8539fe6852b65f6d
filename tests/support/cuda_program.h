/* A CUDA program, on the real driver or on the fake one with the simulated plug-in. */
#pragma once

#include <uniqd/types.h>

#include "tests/support/cuda_calls.h"
#include "tests/support/harness.h"

// NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator
#define AS_MEMBER(name, symbol, ...) int (*name)(__VA_ARGS__);
extern struct cuda { TEST_CUDA_CALLS(AS_MEMBER) } cuda;

void cuda_check(int result, const char *call, const char *file, int line);
#define CUDA(call) cuda_check(cuda.call, #call, __FILE__, __LINE__)

/* Until the next call, CUDA() calls this before it fails the test. It may be NULL. */
void cuda_on_failure(void (*explain)(const void *context), const void *context);

/* Skips and gives false if there is no real driver. A child may still be forked after it. */
bool cuda_load_driver(bool is_real);
/* The same, and with the fake driver the simulated plug-in. */
bool cuda_load(bool is_real);
/* Makes the first GPU's context this thread's. */
void cuda_start(void);
/* The last two. It also skips if there is no GPU, or no plug-in for it. */
bool cuda_open(bool is_real);
bool build_has_plugin(void);

/* Anything else of the driver's. */
void *cuda_symbol(const char *symbol);
/* One of the fake driver's counters. */
unsigned fake_count(const char *name);

/* Memory */

/* MAPPED lies across two mappings of cuMemMap(), as in PyTorch's expandable segments. */
enum memory_kind { PLAIN, POOLED, MANAGED, MAPPED };

/* Of exactly that size, unless it is mapped, and ready for any stream. */
void *device_alloc(enum memory_kind kind, size_t bytes);
/* No stream may still be using it. */
void device_free(enum memory_kind kind, void *memory, size_t bytes);
size_t mapping_granule(void);
/* Maps new memory of that GPU at reserved addresses. False if there is no such GPU. */
bool map_pages(void *at, size_t bytes, int device);
/* Copies in that stream, and waits for it. */
void device_copy(void *to, const void *from, size_t bytes, void *stream);
uint64_t device_free_bytes(void);

/* What uniqd_device_result points to, so that a uniqd_result on the device can hold it all. */
// clang-format off
#define RESULT_FIELDS(X)                                                                           \
    X(count) X(index) X(found) X(equal) X(max_abs) X(max_rel) X(max_abs_index) X(max_rel_index)    \
    X(nans) X(finite) X(mean_abs) X(rmse) X(rel_l2) X(cosine) X(input_rms) X(other_rms) X(max_ulps)
// clang-format on

/* Streams and graphs */

/* It does not wait for the legacy stream. */
void *stream_open(void);
/* What is added to the later stream comes after what the earlier has now. */
void stream_order(void *earlier, void *later);
void stream_delay(void *stream, unsigned microseconds);

/* Ends the stream's capture, and gives the executable graph. */
void *capture_end(void *stream);
