#include "kernels/expr/source.h"

#include <stdio.h>
#include <stdlib.h>

#define AS_TEXT(name, R, A, B, C, D, expression) {#name, #R, {#A, #B, #C, #D}, #expression},
static const struct operation_text {
    const char *name, *result, *operands[MAX_OPERANDS], *expression;
} operations[] = {OPERATIONS(AS_TEXT)};

/* What the table takes as given; interpret.c has the same for the CPU. */
static const char prelude[] =
    "#include \"kernels/passes/decode.h\"\n"
    "namespace expression {\n"
    "typedef uint32_t u32; typedef int32_t i32; typedef float f32;\n"
    "typedef uint64_t u64; typedef int64_t i64; typedef double f64;\n"
    "template <class To, class From> __device__ inline To as(From from) {\n"
    "    static_assert(sizeof(To) == sizeof(From), \"an operand of the wrong width\");\n"
    "    To to; memcpy(&to, &from, sizeof to); return to;\n"
    "}\n"
    "__device__ inline u32 multiply_high(u32 a, u32 b) { return __umulhi(a, b); }\n"
    "__device__ inline u64 multiply_high(u64 a, u64 b) { return __umul64hi(a, b); }\n"
    "__device__ inline u32 rotate_right(u32 a, u32 by) { return __funnelshift_r(a, a, by); }\n"
    "__device__ inline u64 rotate_right(u64 a, u64 by) { return a >> by | a << (-by & 63); }\n"
    "__device__ inline f32 decode_f16(u32 bits) {\n"
    "    f32 value; asm(\"cvt.f32.f16 %0, %1;\" : \"=f\"(value) : \"h\"((uint16_t)bits));\n"
    "    return value;\n"
    "}\n";

static const struct source_form {
    const char *name, *largest;
    int bits;
} forms[] = {{"narrow", "3.40282347e+38f", 32}, {"wide", "1.7976931348623157e+308", 64}};

static void define_operation(FILE *out, const struct operation_text *operation) {
    fprintf(out, "template <class A, class B, class C, class D>\n");
    fprintf(out, "__device__ inline %s op_%s(A a_bits, B b_bits, C c_bits, D d_bits) {\n",
            operation->result, operation->name);
    for (int i = 0; i < MAX_OPERANDS; i++) {
        const char *type = operation->operands[i];
        if (*type != 'N')
            fprintf(out, "    const %s %c = as<%s>(%c_bits);\n", type, 'a' + i, type, 'a' + i);
    }
    fprintf(out, "    return (%s)(%s);\n}\n", operation->result, operation->expression);
}

static void define_form(FILE *out, const struct program *program, bool wide) {
    const struct source_form *form = &forms[wide];
    fprintf(out, "namespace %s {\ntypedef u%d U; typedef i%d S; typedef f%d F;\n", form->name,
            form->bits, form->bits, form->bits);
    fprintf(out, "[[maybe_unused]] constexpr U BITS = %d;\n", form->bits);
    fprintf(out, "[[maybe_unused]] constexpr F LARGEST = %s;\n", form->largest);
    bool defined[COMPUTED_OPCODES] = {0};
    for (uint32_t at = 0; at < program->length; at++) {
        const struct instruction *step = &program->instructions[at];
        if (step->wide != wide || step->opcode >= COMPUTED_OPCODES || defined[step->opcode])
            continue;
        defined[step->opcode] = true;
        define_operation(out, &operations[step->opcode]);
    }
    fputs("}\n", out);
}

/* Loop rerolling: a program repeats itself over a long array field or list, which written out in
 * full would take NVRTC many seconds.
 *
 * A loop is rounds of `period` instructions, alike but for offsets that advance evenly. The last
 * instruction of a round joins a truth to the value just before the round, and no other value
 * outlives it. */
struct loop {
    uint32_t start, period, rounds;
};

enum { MAX_PERIOD = 32, MIN_ROUNDS = 32 };

/* How far the offset of an instruction in the first round moves in each round. */
static int loop_advance(const struct program *program, struct loop loop, uint32_t at) {
    return program->instructions[at + loop.period].offset - program->instructions[at].offset;
}

static bool is_round(const struct program *program, uint32_t start, uint32_t period) {
    const uint32_t last = start + period - 1;
    if (last >= program->length) return false;
    const struct instruction *join = &program->instructions[last];
    if ((join->opcode != OP_AND && join->opcode != OP_OR) || join->wide) return false;
    for (uint32_t at = start; at < last; at++)
        if (program->instructions[at].last_use > last) return false;
    return join->operands[0] + 1U == start;
}

/* Whether an instruction of the first round comes again in the round after the loop's last. */
static bool comes_again(const struct program *program, struct loop loop, uint32_t at) {
    const uint32_t shift = loop.rounds * loop.period;
    const struct instruction *first = &program->instructions[at], *again = first + shift;
    if (first->opcode != again->opcode || first->wide != again->wide ||
        first->side != again->side || first->bytes != again->bytes)
        return false;
    const int advance = loop_advance(program, loop, at);
    if (again->offset != first->offset + advance * (int)loop.rounds) return false;
    if (first->bytes && advance % first->bytes) return false;
    for (int i = 0; i < MAX_OPERANDS; i++) {
        const uint32_t operand = first->operands[i];
        const bool moves = operand != UNUSED && operand + 1 >= loop.start;
        if (again->operands[i] != operand + (moves ? shift : 0)) return false;
    }
    return true;
}

static bool has_another_round(const struct program *program, struct loop loop) {
    const uint32_t start = loop.start + loop.rounds * loop.period;
    if (!is_round(program, start, loop.period) ||
        program->instructions[start - 1].last_use >= start + loop.period)
        return false;
    for (uint32_t at = loop.start; at < loop.start + loop.period; at++)
        if (!comes_again(program, loop, at)) return false;
    return true;
}

/* The loop that starts at that instruction; it has no rounds if none does. */
static struct loop loop_at(const struct program *program, uint32_t start) {
    for (uint32_t period = 1; period <= MAX_PERIOD; period++) {
        if (!is_round(program, start, period)) continue;
        struct loop loop = {start, period, 1};
        while (has_another_round(program, loop)) loop.rounds++;
        if (loop.rounds >= MIN_ROUNDS) return loop;
    }
    return (struct loop){0};
}

/* Within a loop, the offset moves on by `advance` in each round. */
static void write_value(FILE *out, const struct instruction *step, uint32_t at, int advance) {
    const struct source_form *form = &forms[step->wide];
    fprintf(out, "    const auto v%u = ", at);
    if (step->opcode == OP_CONSTANT) {
        fprintf(out, "(uint%d_t)constants[%d", form->bits, step->offset);
        if (advance) fprintf(out, " + i * %d", advance);
        fputc(']', out);
    } else if (step->opcode == OP_LOAD) {
        fprintf(out, "(uint%d_t)%c", form->bits, 'a' + step->side);
        if (advance) fprintf(out, ".moved(i * %d)", advance);
        fprintf(out, ".template bits<uint%d_t, %d>()", 8 * step->bytes, step->offset);
    } else {
        fprintf(out, "expression::%s::op_%s(", form->name, operations[step->opcode].name);
        for (int i = 0; i < MAX_OPERANDS; i++) {
            if (step->operands[i] == UNUSED) fputc('0', out);
            else fprintf(out, "v%d", step->operands[i]);
            fputs(i + 1 < MAX_OPERANDS ? ", " : ")", out);
        }
    }
    fputs(";\n", out);
}

/* The body is the first round, in which the value from before the loop is shadowed. */
static void write_loop(FILE *out, const struct program *program, struct loop loop) {
    const uint32_t before = loop.start - 1, result = before + loop.rounds * loop.period;
    fprintf(out, "    uint32_t v%u = v%u;\n    _Pragma(\"unroll 8\")\n", result, before);
    fprintf(out, "    for (int i = 0; i < %u; i++) {\n", loop.rounds);
    fprintf(out, "    const auto v%u = v%u;\n", before, result);
    for (uint32_t at = loop.start; at < loop.start + loop.period; at++)
        write_value(out, &program->instructions[at], at, loop_advance(program, loop, at));
    fprintf(out, "    v%u = v%u;\n    }\n", result, before + loop.period);
}

char *program_source(const struct program *program) {
    char *text = NULL;
    size_t size;
    FILE *out = open_memstream(&text, &size);
    if (!out) return NULL;
    fputs(prelude, out);
    define_form(out, program, false);
    define_form(out, program, true);
    fputs("}\ntemplate <class A, class B>\n"
          "__device__ bool passes(const A &a, const B &b, const uint64_t *constants) {\n",
          out);
    for (uint32_t at = 0; at < program->length;) {
        const struct loop loop = loop_at(program, at);
        if (loop.rounds) write_loop(out, program, loop);
        else write_value(out, &program->instructions[at], at, 0);
        at += loop.rounds ? loop.rounds * loop.period : 1;
    }
    fprintf(out, "    return v%u != 0;\n}\n", program->length - 1);

    const bool failed = ferror(out);
    if (fclose(out) == 0 && !failed) return text;
    free(text);
    return NULL;
}
