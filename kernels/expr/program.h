/* A program: a typed predicate of one element, or of two, for what no precompiled predicate covers.
 *
 * It gives the bit of slice.h before any negation: whether x passes, or whether a and b differ. Of
 * two neighbours, a is the earlier. It never changes, so any number of threads may run it.
 */
#pragma once

#include <stdlib.h>

#include "kernels/backend/slice.h"
#include "kernels/expr/operations.h"

enum { MAX_PROGRAM_CONSTANTS = 4000 }; /* a kernel's parameters hold 32,764 bytes */

struct program_facts {
    uint32_t a_size, b_size; /* bytes in an element; b_size is 0 for a predicate of one */
    const uint64_t *constants;
    uint32_t constant_count;
    uint32_t instruction_count; /* for each element; a measure of its cost */
    uint32_t cpu_cost;          /* the same, where one that is slow on the CPU counts as many */
    uint32_t cpu_worst_cost;    /* the same, for the slowest values */
    uint32_t memory_bytes;      /* that the program takes */
};

/* Packed records that are rows of like numbers, as complex numbers are, differ if any pair of those
 * does, and are not zero if any is not. Precompiled predicates find that faster. */
struct by_parts {
    unsigned count; /* in a record, and at most MAX_PARTS; 0 if the program is not of this kind */
    struct predicate predicate;
};

enum { MAX_PARTS = 56 }; /* so that a record's bits lie in 8 bytes of a mask */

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
    uint16_t offset;     /* a load's offset, or a constant's index */
    uint16_t operands[MAX_OPERANDS];
    uint16_t last_use; /* the last instruction to have it as an operand */
    uint16_t column;   /* where the interpreter keeps the value */
    uint16_t resident; /* a constant that has its column to itself */
};

_Static_assert(sizeof(struct instruction) == 20, "program_signature() needs it to have no padding");

/* What must be coded together for a program to read text as codes. */
struct text_use {
    /* The different literals, each ended by a NUL, in the order of their codes. "" is first. */
    const char *literals;
    uint32_t literal_count, literal_bytes;
    bool compares_columns; /* so those need the same codes */
};

/* The last instruction gives the answer. */
struct program {
    struct program_facts facts;
    struct by_parts by_parts;
    struct closeness closeness; /* for which a GPU has precompiled kernels */
    struct text_use text;       /* read it with program_text_use() */
    uint32_t length, column_count;
    /* It begins by computing a key of a in so many instructions, and then the same of b. */
    uint32_t key_length, key_bytes;
    bool has_wide;
    bool divides; /* integers, by what is not a constant */
    struct instruction *instructions;
};

static inline struct program_facts program_facts(const struct program *program) {
    return program->facts;
}

/* Accepts NULL. A job that has both text and an expression always has a program. */
static inline struct text_use program_text_use(const struct program *program) {
    struct text_use use = {"", 1, 1, program && program->text.compares_columns};
    if (!program || !program->text.literal_count) return use;
    use = program->text;
    use.literals = (const char *)(program->instructions + program->length);
    return use;
}

/* A program is one block of memory: this struct, its constants, its instructions, then any literals
 * of text. This points it at its instructions and constants, and gives the constants. */
static inline uint64_t *program_link(struct program *program) {
    uint64_t *constants = (uint64_t *)(program + 1);
    program->facts.constants = constants;
    program->instructions = (struct instruction *)(constants + program->facts.constant_count);
    return constants;
}

/* Accepts NULL. */
static inline void program_free(const struct program *program) { free((void *)program); }

/* The cache key: bytes of the program that are the same if only its literals differ, and decide its
 * source. */
static inline const void *program_signature(const struct program *program, size_t *size) {
    *size = program->length * sizeof *program->instructions;
    return program->instructions;
}
