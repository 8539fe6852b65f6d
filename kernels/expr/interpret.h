/* The CPU's interpreter of programs, compiled for each instruction set. */
#pragma once

#include "kernels/expr/program.h"

/* What the interpreter would compute; a narrow result has zeros above it. */
uint64_t interpret_once(enum opcode opcode, bool wide, const uint64_t operands[MAX_OPERANDS]);

enum vector_width { VECTORS_PORTABLE, VECTORS_AVX2, VECTORS_AVX512 };

/* The widest that this CPU has. */
enum vector_width widest_vectors(void);

/* Evaluates `length` elements of any alignment, and touches no byte outside them. Element i gets
 * bit i % 64 of mask[i / 64]; the rest of the last word is cleared. It allocates nothing, and needs
 * the default floating-point mode. */
void program_evaluate(enum vector_width width, const struct program *program, const char *a,
                      int64_t a_stride, const char *b, int64_t b_stride, size_t length,
                      uint64_t *mask);
