#include "kernels/expr/complex_value.h"

struct complex_value as_complex(struct value real) {
    return (struct complex_value){real, literal_value((uniqd_scalar){UNIQD_SIGNED, .as.i = 0})};
}

struct ir_value complex_truth(struct code *code, struct complex_value value) {
    const struct ir_value real = truth_of(code, value.real);
    return EMIT(code, OP_OR, false, real, truth_of(code, value.imaginary));
}

struct ir_value complex_classify(struct code *code, enum opcode question,
                                 struct complex_value value) {
    const struct ir_value real = classify(code, question, value.real);
    return EMIT(code, question == OP_IS_FINITE ? OP_AND : OP_OR, false, real,
                classify(code, question, value.imaginary));
}

struct ir_value complex_compare(struct code *code, uniqd_comparison comparison,
                                struct complex_value a, struct complex_value b) {
    const struct ir_value real = compare(code, UNIQD_EQ, a.real, b.real);
    const struct ir_value equal =
        EMIT(code, OP_AND, false, real, compare(code, UNIQD_EQ, a.imaginary, b.imaginary));
    return comparison == UNIQD_EQ ? equal : EMIT(code, OP_NOT, false, equal);
}

static struct ir_value modulus_of(struct code *code, bool wide, struct ir_value real,
                                  struct ir_value imaginary) {
    return EMIT(code, OP_MODULUS_F, wide, real, imaginary);
}

struct ir_value complex_is_close(struct code *code, struct complex_value a, struct complex_value b,
                                 const struct tolerance *tolerance) {
    const bool wide = held_as(a.real) != UNIQD_F32 || held_as(b.real) != UNIQD_F32;
    const struct value parts[] = {a.real, a.imaginary, b.real, b.imaginary};
    struct ir_value bits[4];
    for (int i = 0; i < 4; i++) bits[i] = float_bits(code, parts[i], wide);
    const struct ir_value real_gap = EMIT(code, OP_SUBTRACT_F, wide, bits[0], bits[2]);
    const struct ir_value gap =
        modulus_of(code, wide, real_gap, EMIT(code, OP_SUBTRACT_F, wide, bits[1], bits[3]));
    const struct ir_value bound = EMIT(code, OP_COMPLEX_BOUND_F, wide, bits[2], bits[3],
                                       tolerance->rtol[wide], tolerance->atol[wide]);
    struct ir_value close = EMIT(code, OP_AT_MOST_F, wide, gap, bound);
    close = EMIT(code, OP_AND, false, close, complex_classify(code, OP_IS_FINITE, a));
    close = EMIT(code, OP_AND, false, close, complex_classify(code, OP_IS_FINITE, b));
    return EMIT(code, OP_OR, false, close, complex_compare(code, UNIQD_EQ, a, b));
}

struct value complex_absolute(struct code *code, struct complex_value value) {
    const bool wide = is_wide(value.real);
    return float_value(wide, modulus_of(code, wide, value.real.bits, value.imaginary.bits));
}
