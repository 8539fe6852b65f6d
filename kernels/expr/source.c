/* Writes a program as CUDA C++, from the table of operations and numbers alone. */
#include <stdio.h>
#include <stdlib.h>

#include "kernels/expr/loops.h"

#define AS_TEXT(name, R, A, B, C, D, expression) {#name, #R, {#A, #B, #C, #D}, #expression},
static const struct operation_text {
    const char *name, *result, *operands[MAX_OPERANDS], *expression;
} operations[] = {OPERATIONS(AS_TEXT)};

/* What the table takes as given; interpret.c has the same for the CPU. */
static const char prelude[] =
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

static const struct form {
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
    const struct form *form = &forms[wide];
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

/* Within a loop, the place moves on by `advance` in each round. */
static void write_value(FILE *out, const struct instruction *step, uint32_t at, int advance) {
    const struct form *form = &forms[step->wide];
    fprintf(out, "    const auto v%u = ", at);
    if (step->opcode == OP_CONSTANT) {
        fprintf(out, "(uint%d_t)constants[%d", form->bits, step->place);
        if (advance) fprintf(out, " + turn * %d", advance);
        fputc(']', out);
    } else if (step->opcode == OP_LOAD) {
        fprintf(out, "(uint%d_t)%c", form->bits, 'a' + step->side);
        if (advance) fprintf(out, ".moved(turn * %d)", advance);
        fprintf(out, ".template bits<uint%d_t, %d>()", 8 * step->bytes, step->place);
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
    fprintf(out, "    for (int turn = 0; turn < %u; turn++) {\n", loop.rounds);
    fprintf(out, "    const auto v%u = v%u;\n", before, result);
    for (uint32_t at = loop.start; at < loop.start + loop.period; at++)
        write_value(out, &program->instructions[at], at, loop_advance(program, loop, at));
    fprintf(out, "    v%u = v%u;\n    }\n", result, before + loop.period);
}

const void *program_signature(const struct program *program, size_t *size) {
    *size = program->length * sizeof *program->instructions;
    return program->instructions;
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
