/* A program's instructions, and the buffer in which they are collected. */
#pragma once

#include <uniqd/types.h>

#include "kernels/expr/program.h"

/* An instruction's value, or bits that are known already. Those become a constant at each use, so
 * that equal literals do not give a program another signature than different ones. */
struct ir_value {
    bool known;
    uint16_t index;
    uint64_t bits;
};

/* Starts as zeros. After a failure it accepts everything, and code_finish() reports it. */
struct code {
    struct draft *drafts;
    uint32_t length, capacity;
    uniqd_status status;
    struct by_parts by_parts; /* this and the next two are for the program to keep */
    struct closeness closeness;
    struct text_use text;
};

static inline struct ir_value known(uint64_t bits) {
    return (struct ir_value){.known = true, .bits = bits};
}

/* Computes the result at once if all operands are known. */
struct ir_value code_emit(struct code *code, enum opcode opcode, bool wide,
                          const struct ir_value operands[MAX_OPERANDS]);
#define EMIT(code, opcode, wide, ...)                                                              \
    code_emit(code, opcode, wide, (const struct ir_value[MAX_OPERANDS]){__VA_ARGS__})

struct ir_value code_load(struct code *code, enum side side, unsigned offset, unsigned bytes);
/* Makes one constant of known bits, for many uses. */
struct ir_value code_constant(struct code *code, struct ir_value operand, bool wide);
/* The code of a literal of text, which has at most UNIQD_MAX_TEXT bytes with all the others. */
uint32_t code_literal(struct code *code, const char *string);

/* Gives the program that computes the truth `answer`. */
uniqd_status code_finish(struct code *code, struct ir_value answer, uint32_t a_size,
                         uint32_t b_size, const struct program **out, uniqd_error *err);
static inline void code_free(struct code *code) {
    free(code->drafts);
    free((void *)code->text.literals);
}
