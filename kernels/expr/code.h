/* A program's instructions, and the buffer in which they are collected. */
#pragma once

#include <uniqd/types.h>

#include "kernels/expr/operations.h"
#include "kernels/expr/program.h"

enum {
    MAX_INSTRUCTIONS = 60000,
    UNUSED = UINT16_MAX,
    MAX_COLUMNS = 512,
};

enum side { SIDE_A, SIDE_B };

/* Each gives one value, which later ones name by its index. */
struct instruction {
    uint8_t opcode;
    bool wide;
    uint8_t side, bytes; /* of a load, which fills the rest of its value with zeros */
    uint16_t place;      /* a load's offset, or a constant's index */
    uint16_t operands[MAX_OPERANDS];
    uint16_t last_use; /* the last instruction to have it as an operand */
    uint16_t column;   /* where the interpreter keeps the value */
    uint16_t resident; /* a constant that has its column to itself */
};

_Static_assert(sizeof(struct instruction) == 20, "program_signature() needs it to have no padding");

/* The last instruction gives the answer. */
struct program {
    struct program_facts facts;
    struct by_parts by_parts;
    uint32_t length, column_count;
    /* It begins by computing a key of a in so many instructions, and then the same of b. */
    uint32_t key_length, key_bytes;
    bool has_wide;
    bool divides; /* integers, by what is not a constant */
    struct instruction *instructions;
};

/* An instruction's value, or bits that are known already. Those become a constant at each use, so
 * that equal literals do not give a program another shape than different ones. */
struct operand {
    bool known;
    uint16_t index;
    uint64_t bits;
};

/* Starts as zeros. After a failure it accepts everything, and code_finish() reports it. */
struct code {
    struct draft *drafts;
    uint32_t length, capacity;
    uniqd_status status;
    struct by_parts by_parts; /* for the program to keep */
};

static inline struct operand known(uint64_t bits) {
    return (struct operand){.known = true, .bits = bits};
}

/* Computes the result at once if all operands are known. */
struct operand code_emit(struct code *code, enum opcode opcode, bool wide,
                         const struct operand operands[MAX_OPERANDS]);
#define EMIT(code, opcode, wide, ...)                                                              \
    code_emit(code, opcode, wide, (const struct operand[MAX_OPERANDS]){__VA_ARGS__})

struct operand code_load(struct code *code, enum side side, unsigned offset, unsigned bytes);
/* Makes one constant of known bits, for many uses. */
struct operand code_constant(struct code *code, struct operand operand, bool wide);

/* Gives the program that computes the truth `answer`. */
uniqd_status code_finish(struct code *code, struct operand answer, uint32_t a_size, uint32_t b_size,
                         const struct program **out, uniqd_error *err);
void code_free(struct code *code);

/* What the interpreter would compute; a narrow result has zeros above it. */
uint64_t interpret_once(enum opcode opcode, bool wide, const uint64_t operands[MAX_OPERANDS]);
