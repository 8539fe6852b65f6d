/* Writes a program as CUDA C++, from the table of operations and numbers alone. */
#pragma once

#include "kernels/expr/program.h"

/* CUDA C++ that includes no header, takes the <stdint.h> types as given, and defines
 *
 *     template <class A, class B>
 *     __device__ bool passes(const A &a, const B &b, const uint64_t *constants);
 *
 * It reads an element only as a.template bits<T, OFFSET>(), where T is uint8_t to uint64_t; in one
 * of 32 bytes or more, also from a.moved(n), which starts n bytes on, a multiple of sizeof(T). It
 * is compiled with --fmad=false. No value or name from the job's text appears in it, so programs of
 * one signature have one source. The caller frees it; NULL when memory is out. */
char *program_source(const struct program *program);
