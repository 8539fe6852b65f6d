/* A program: a typed test of one element, or of two, for what no precompiled test covers.
 *
 * It gives the bit of slice.h before any negation: whether x passes, or whether a and b differ. Of
 * two neighbours, a is the earlier. It never changes, so any number of threads may run it.
 */
#pragma once

#include <stddef.h>
#include <stdint.h>

#include "kernels/backend/slice.h"

struct program;

enum { MAX_PROGRAM_CONSTANTS = 4000 }; /* a kernel's parameters hold 32,764 bytes */

struct program_facts {
    uint32_t a_size, b_size; /* bytes in an element; b_size is 0 for a test of one */
    const uint64_t *constants;
    uint32_t constant_count;
    uint32_t instruction_count; /* for each element; a measure of its cost */
    uint32_t cpu_cost;          /* the same, where one that is slow on the CPU counts as many */
    uint32_t cpu_worst_cost;    /* the same, for the slowest values */
    uint32_t memory_bytes;      /* that the program takes */
};

struct program_facts program_facts(const struct program *program);

/* Packed records that are rows of like numbers differ if any pair of those does. Precompiled tests
 * find that faster. */
struct by_parts {
    unsigned count; /* in a record, and at most MAX_PARTS; 0 if the program is not of this kind */
    struct predicate predicate;
};

enum { MAX_PARTS = 56 }; /* so that a record's bits lie in 8 bytes of a mask */

const struct by_parts *program_by_parts(const struct program *program);

/* Accepts NULL. */
void program_free(const struct program *program);

/* Tests `length` elements of any alignment, and touches no byte outside them. Element i gets bit
 * i % 64 of mask[i / 64]; the rest of the last word is cleared. It allocates nothing, and
 * needs the default floating-point mode. */
void program_evaluate(const struct program *program, const char *a, int64_t a_stride, const char *b,
                      int64_t b_stride, size_t length, uint64_t *mask);

/* Bytes of the program that are the same if only its literals differ, and decide its source. */
const void *program_signature(const struct program *program, size_t *size);

/* CUDA C++ that includes no header, takes the <stdint.h> types as given, and defines
 *
 *     template <class A, class B>
 *     __device__ bool passes(const A &a, const B &b, const uint64_t *constants);
 *
 * It reads an element only as a.template bits<T, OFFSET>(), where T is uint8_t to uint64_t; in one
 * of 32 bytes or more, also from a.moved(n), which starts n bytes on, a multiple of sizeof(T). It
 * is compiled with --fmad=false. No value or name from the job's text appears in it, so programs of
 * one shape have one source. The caller frees it; NULL when memory is out. */
char *program_source(const struct program *program);
