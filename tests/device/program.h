/* A CUDA program, on the real driver or the fake one. */
#pragma once

#include "tests/client/fixture.h"
#include "tests/device/cuda_calls.h"

// NOLINTNEXTLINE(bugprone-macro-parentheses): a declarator
#define AS_MEMBER(name, symbol, ...) int (*name)(__VA_ARGS__);
extern struct cuda { TEST_CUDA_CALLS(AS_MEMBER) } cuda;

#define CUDA(call) ck_assert_int_eq(cuda.call, 0)

/* Skips and gives false if there is no real driver. A child may still be forked after it. */
bool cuda_load(bool is_real);
/* Makes the first GPU's context this thread's. */
void cuda_start(void);
/* One of the fake driver's counters. */
unsigned fake_count(const char *name);

enum memory_kind { PLAIN, POOLED, MANAGED, MEMORY_KINDS };

/* A new allocation that holds a packed host array, as a device array. */
uniqd_array to_device(enum memory_kind kind, uniqd_array host);
uniqd_array device_steps(enum memory_kind kind, uint64_t length);
/* The caller frees its data. */
uniqd_array to_host(uniqd_array device);
