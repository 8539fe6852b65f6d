#include "kernels/expr/code.h"

#include <stdlib.h>

#include "kernels/expr/interpret.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

enum {
    MAX_RESIDENTS = 12, /* more would make the columns short */
    MIN_KEY_LENGTH = 4, /* a shorter one is computed sooner than copied */
    /* fmod() has no vector form, and loops over the gap between its operands' exponents. */
    REMAINDER_COST = 256,
    WORST_REMAINDER_COST = 65536,
};

struct draft {
    struct instruction instruction;
    uint64_t bits; /* of a constant */
    bool needed;
    uint16_t last_use, final_index;
};

enum size { ABSENT, NARROW, WIDE, AS_THE_FORM };
#define SIZE_OF_N ABSENT
#define SIZE_OF_U AS_THE_FORM
#define SIZE_OF_S AS_THE_FORM
#define SIZE_OF_F AS_THE_FORM
#define SIZE_OF_u32 NARROW
#define SIZE_OF_i32 NARROW
#define SIZE_OF_f32 NARROW
#define SIZE_OF_u64 WIDE
#define SIZE_OF_i64 WIDE
#define SIZE_OF_f64 WIDE
#define AS_SIZES(name, R, A, B, C, D, ...) {SIZE_OF_##A, SIZE_OF_##B, SIZE_OF_##C, SIZE_OF_##D},
static const uint8_t operand_sizes[][MAX_OPERANDS] = {OPERATIONS(AS_SIZES)};
#define AS_RESULT_SIZE(name, R, ...) SIZE_OF_##R,
static const uint8_t result_sizes[] = {OPERATIONS(AS_RESULT_SIZE) AS_THE_FORM, AS_THE_FORM};

static struct instruction instruction_of(enum opcode opcode, bool wide) {
    return (struct instruction){
        .opcode = (uint8_t)opcode, .wide = wide, .operands = {UNUSED, UNUSED, UNUSED, UNUSED}};
}

static uniqd_status grow(struct code *code) {
    if (code->length == MAX_INSTRUCTIONS) return UNIQD_E_LIMIT;
    if (code->length < code->capacity) return UNIQD_OK;
    const uint32_t capacity = MAX(2 * code->capacity, 32);
    struct draft *drafts = realloc(code->drafts, capacity * sizeof *drafts);
    if (!drafts) return UNIQD_E_NOMEM;
    code->drafts = drafts;
    code->capacity = capacity;
    return UNIQD_OK;
}

static struct ir_value append(struct code *code, struct instruction instruction, uint64_t bits) {
    if (code->status == UNIQD_OK) code->status = grow(code);
    if (code->status != UNIQD_OK) return (struct ir_value){0};
    code->drafts[code->length] = (struct draft){.instruction = instruction, .bits = bits};
    return (struct ir_value){.index = (uint16_t)code->length++};
}

struct ir_value code_constant(struct code *code, struct ir_value operand, bool wide) {
    return operand.known ? append(code, instruction_of(OP_CONSTANT, wide), operand.bits) : operand;
}

struct ir_value code_load(struct code *code, enum side side, unsigned offset, unsigned bytes) {
    struct instruction load = instruction_of(OP_LOAD, bytes == 8);
    load.side = (uint8_t)side;
    load.bytes = (uint8_t)bytes;
    load.offset = (uint16_t)offset;
    return append(code, load, 0);
}

uint32_t code_literal(struct code *code, const char *string) {
    struct text_use *use = &code->text;
    if (!use->literals) {
        use->literals = calloc(UNIQD_MAX_TEXT + 1, 1);
        use->literal_count = use->literal_bytes = 1;
    }
    if (!use->literals) code->status = UNIQD_E_NOMEM;
    if (!use->literals) return 0;
    char *at = (char *)use->literals;
    for (uint32_t i = 0; i < use->literal_count; i++, at += strlen(at) + 1)
        if (strcmp(at, string) == 0) return i;
    use->literal_bytes += (uint32_t)(stpcpy(at, string) + 1 - at);
    return use->literal_count++;
}

struct ir_value code_emit(struct code *code, enum opcode opcode, bool wide,
                          const struct ir_value operands[MAX_OPERANDS]) {
    const uint8_t *sizes = operand_sizes[opcode];
    uint64_t bits[MAX_OPERANDS];
    bool all_known = true;
    for (int i = 0; i < MAX_OPERANDS; i++) {
        bits[i] = operands[i].bits;
        all_known &= sizes[i] == ABSENT || operands[i].known;
    }
    if (all_known) return known(interpret_once(opcode, wide, bits));

    struct instruction instruction = instruction_of(opcode, wide);
    for (int i = 0; i < MAX_OPERANDS; i++) {
        if (sizes[i] == ABSENT) continue;
        const bool wide_operand = sizes[i] == AS_THE_FORM ? wide : sizes[i] == WIDE;
        instruction.operands[i] = code_constant(code, operands[i], wide_operand).index;
    }
    return append(code, instruction, 0);
}

static void count_instruction(struct program_facts *facts, enum opcode opcode) {
    if (opcode == OP_CONSTANT) {
        facts->constant_count++;
        return;
    }
    facts->cpu_cost += opcode == OP_REM_F ? REMAINDER_COST : 1;
    facts->cpu_worst_cost += opcode == OP_REM_F ? WORST_REMAINDER_COST : 1;
}

/* Finds what the answer depends on, and counts it. */
static void mark_needed(struct draft *drafts, uint16_t answer, struct program *program) {
    drafts[answer].needed = true;
    for (int at = answer; at >= 0; at--) {
        if (!drafts[at].needed) continue;
        program->length++;
        const enum opcode opcode = drafts[at].instruction.opcode;
        program->has_wide |= drafts[at].instruction.wide || result_sizes[opcode] == WIDE;
        program->divides |= opcode == OP_QUOTIENT;
        count_instruction(&program->facts, opcode);
        for (int i = 0; i < MAX_OPERANDS; i++) {
            const uint16_t used = drafts[at].instruction.operands[i];
            if (used == UNUSED || drafts[used].needed) continue;
            drafts[used].needed = true;
            drafts[used].last_use = (uint16_t)at;
        }
    }
}

/* Copies the needed instructions, and gives each a column that none of its operands has. */
static bool lay_out(struct draft *drafts, struct program *program, uint64_t *constants) {
    uint16_t free_columns[MAX_COLUMNS], free_count = 0, constant_count = 0;
    for (uint32_t at = 0, length = 0; length < program->length; at++) {
        if (!drafts[at].needed) continue;
        struct instruction *instruction = &program->instructions[length];
        *instruction = drafts[at].instruction;
        drafts[at].final_index = (uint16_t)length++;
        if (instruction->opcode == OP_CONSTANT) {
            instruction->resident = constant_count < MAX_RESIDENTS;
            instruction->offset = constant_count;
            constants[constant_count++] = drafts[at].bits;
        }
        const bool reuses = free_count && !instruction->resident;
        instruction->column =
            reuses ? free_columns[--free_count] : (uint16_t)program->column_count++;
        if (program->column_count > MAX_COLUMNS) return false;

        for (int i = 0; i < MAX_OPERANDS; i++) {
            if (instruction->operands[i] == UNUSED) continue;
            struct draft *used = &drafts[instruction->operands[i]];
            struct instruction *source = &program->instructions[used->final_index];
            instruction->operands[i] = used->final_index;
            source->last_use = drafts[at].final_index;
            if (used->last_use != at || source->resident) continue;
            free_columns[free_count++] = source->column;
            used->last_use = UNUSED; /* it may be two of the operands */
        }
    }
    return true;
}

/* Whether an instruction does to a what the one `length` later does to b. */
static bool is_mirrored(const struct program *program, uint32_t at, uint32_t length) {
    const struct instruction *a = &program->instructions[at], *b = a + length;
    if (a->opcode != b->opcode || a->wide != b->wide) return false;
    if (at + 1 < length && b->last_use >= 2 * length) return false;
    if (a->opcode == OP_LOAD)
        return b->side == SIDE_B && a->offset == b->offset && a->bytes == b->bytes;
    if (a->opcode == OP_CONSTANT)
        return at + 1 < length &&
               program->facts.constants[a->offset] == program->facts.constants[b->offset];
    for (int i = 0; i < MAX_OPERANDS; i++)
        if (a->operands[i] != UNUSED && b->operands[i] != a->operands[i] + length) return false;
    return true;
}

static void find_key(struct program *program) {
    const struct instruction *all = program->instructions;
    uint32_t length = 0;
    while (length < program->length &&
           (all[length].opcode != OP_LOAD || all[length].side == SIDE_A))
        length++;
    if (length < MIN_KEY_LENGTH || 2 * length >= program->length) return;
    for (uint32_t at = 0; at < length; at++)
        if (!is_mirrored(program, at, length)) return;
    const enum size size = result_sizes[all[length - 1].opcode];
    program->key_length = length;
    program->key_bytes = size == WIDE || (size == AS_THE_FORM && all[length - 1].wide) ? 8 : 4;
}

static uniqd_status refuse(uniqd_status status, int limit, const char *what, uniqd_error *err) {
    if (status == UNIQD_E_NOMEM) return error_set(err, status, "no host memory for an expression");
    return error_set(err, status, "the expression is too complex: it needs more than %d %s", limit,
                     what);
}

uniqd_status code_finish(struct code *code, struct ir_value answer, uint32_t a_size,
                         uint32_t b_size, const struct program **out, uniqd_error *err) {
    answer = code_constant(code, answer, false);
    if (code->status != UNIQD_OK) return refuse(code->status, MAX_INSTRUCTIONS, "operations", err);
    struct program head = {.facts = {.a_size = a_size, .b_size = b_size},
                           .by_parts = code->by_parts,
                           .closeness = code->closeness,
                           .text = code->text};
    head.text.literals = NULL;
    mark_needed(code->drafts, answer.index, &head);
    head.facts.instruction_count = head.length - head.facts.constant_count;
    if (head.facts.constant_count > MAX_PROGRAM_CONSTANTS)
        return refuse(UNIQD_E_LIMIT, MAX_PROGRAM_CONSTANTS, "constants", err);

    head.facts.memory_bytes = sizeof head + head.facts.constant_count * sizeof(uint64_t) +
                              head.length * sizeof(struct instruction) + head.text.literal_bytes;
    struct program *program = malloc(head.facts.memory_bytes);
    if (!program) return refuse(UNIQD_E_NOMEM, 0, NULL, err);
    *program = head;
    if (!lay_out(code->drafts, program, program_link(program))) {
        free(program);
        return refuse(UNIQD_E_LIMIT, MAX_COLUMNS, "values at once", err);
    }
    if (code->text.literals)
        memcpy(program->instructions + head.length, code->text.literals, head.text.literal_bytes);
    find_key(program);
    *out = program;
    return UNIQD_OK;
}
