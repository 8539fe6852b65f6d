/* The interpreter as it is compiled for each instruction set. */
#pragma once

#include "kernels/expr/program.h"

enum vector_width { VECTORS_PORTABLE, VECTORS_AVX2, VECTORS_AVX512 };

/* The widest that this CPU has, which program_evaluate() uses. */
enum vector_width widest_vectors(void);

void program_evaluate_with(enum vector_width width, const struct program *program, const char *a,
                           int64_t a_stride, const char *b, int64_t b_stride, size_t length,
                           uint64_t *mask);
