#include "tests/expr/tree.h"

#include <tgmath.h>

#include "proto/model/names.h"
#include "proto/util/base.h"
#include "tests/differential/reference.h"

__extension__ typedef __int128 big;

bool is_real(struct typed_number number) { return type_kind(number.type) == KIND_FLOAT; }

static struct typed_number truth(bool holds) {
    return (struct typed_number){holds, .type = UNIQD_I64, .narrow = UNIQD_BOOL};
}

static struct typed_number of_type(uniqd_type type, long double value) {
    const bool keeps_type = type_kind(type) == KIND_FLOAT || type == UNIQD_U64;
    return (struct typed_number){value, keeps_type ? type : UNIQD_I64,
                                 .is_signed = type_kind(type) == KIND_SIGNED,
                                 .narrow = keeps_type || type_kind(type) == KIND_SIGNED ? 0 : type};
}

static long double wrap(uniqd_type type, big value) {
    return reference_value(type, (uint64_t)value & UINT64_MAX >> (64 - 8 * type_size(type)));
}

static long double nearest(uniqd_type type, long double value) {
    return reference_value(type, reference_bits(type, value));
}

static struct typed_number literal(uniqd_scalar scalar) {
    if (scalar.kind == UNIQD_REAL)
        return (struct typed_number){scalar.as.f, UNIQD_F64, .is_literal = true};
    const long double value = scalar.kind == UNIQD_SIGNED ? (long double)scalar.as.i : scalar.as.u;
    return (struct typed_number){value, value > INT64_MAX ? UNIQD_U64 : UNIQD_I64,
                                 .is_literal = true};
}

static struct typed_number converted(struct typed_number from, uniqd_type type) {
    if (type == UNIQD_BOOL) return truth(from.value != 0);
    if (type_kind(type) == KIND_FLOAT)
        return of_type(type, nearest(type, type_size(type) <= 2 ? (double)from.value : from.value));
    if (!is_real(from)) return of_type(type, wrap(type, (big)from.value));
    const long double count = ldexp(1.0L, 8 * (int)type_size(type));
    const long double lowest = type_kind(type) == KIND_SIGNED ? -count / 2 : 0;
    const long double held = fmin(fmax(from.value, lowest), lowest + count - 1);
    return of_type(type, isnan(from.value) ? 0 : (long double)(big)held);
}

static long double facing(struct typed_number number, struct typed_number other) {
    if (!number.is_literal || other.is_literal || !is_real(other)) return number.value;
    const long double rounded = nearest(other.type, number.value);
    return isfinite(rounded) ? rounded : number.value;
}

static bool holds(struct typed_number left, uniqd_comparison comparison,
                  struct typed_number right) {
    const long double a = facing(left, right), b = facing(right, left);
    const bool answers[] = {[UNIQD_EQ] = a == b, a != b, (a < b), a <= b, (a > b), a >= b};
    return answers[comparison];
}

static big on_integers(enum node_form form, big a, big b) {
    const bool shifts_out = b < 0 || b > 63;
    const bool rounded_up = b && a % b && (a < 0) != (b < 0);
    switch (form) {
    case FORM_BIT_OR: return a | b;
    case FORM_BIT_XOR: return a ^ b;
    case FORM_BIT_AND: return a & b;
    case FORM_LEFT: return shifts_out ? 0 : (uint64_t)a << b;
    case FORM_RIGHT: return a >> (shifts_out ? 64 : b);
    case FORM_INVERT: return ~a;
    case FORM_PLUS: return a + b;
    case FORM_MINUS: return a - b;
    case FORM_TIMES: return (big)(uint64_t)a * (int64_t)b;
    case FORM_FLOOR_OVER: return b ? a / b - rounded_up : 0;
    case FORM_MODULO: return b ? a % b + rounded_up * b : 0;
    case FORM_DIV: return b ? a / b : 0;
    case FORM_REM: return b ? a % b : 0;
    case FORM_MIN: return MIN(a, b);
    case FORM_MAX: return MAX(a, b);
    case FORM_NEGATE: return -a;
    case FORM_ABS: return MAX(a, -a);
    default: return a;
    }
}

/* An f64 has so many more bits that computing an f32's + - * / in it rounds no differently. */
static double in(uniqd_type type, double value) { return type == UNIQD_F32 ? (float)value : value; }

static double python_division(enum node_form form, uniqd_type type, double a, double b) {
    double rest = fmod(a, b), quotient = in(type, in(type, a - rest) / b);
    if (rest == 0) {
        rest = copysign(0.0, b);
    } else if ((rest < 0) != (b < 0)) {
        rest += b;
        quotient = in(type, quotient - 1);
    }
    if (form == FORM_MODULO) return rest;
    if (b == 0) return a / b;
    if (quotient == 0) return copysign(0.0, a / b);
    return quotient - floor(quotient) > 0.5 ? floor(quotient) + 1 : floor(quotient);
}

static double on_reals(enum node_form form, uniqd_type type, double a, double b) {
    switch (form) {
    case FORM_PLUS: return a + b;
    case FORM_MINUS: return a - b;
    case FORM_TIMES: return a * b;
    case FORM_OVER: return a / b;
    case FORM_DIV: return trunc(in(type, a / b));
    case FORM_REM: return fmod(a, b);
    case FORM_MIN: return isnan(a) || a < b ? a : b;
    case FORM_MAX: return isnan(a) || a > b ? a : b;
    case FORM_NEGATE: return -a;
    case FORM_ABS: return fabs(a);
    case FORM_FLOOR: return floor(a);
    default: return python_division(form, type, a, b);
    }
}

static bool suits_f32(struct typed_number number) {
    return number.is_literal || (is_real(number) && number.type != UNIQD_F64);
}

static bool can_grow(enum node_form form) {
    return form == FORM_PLUS || form == FORM_MINUS || form == FORM_TIMES || form == FORM_LEFT;
}

/* A long double holds all that fits in 64 bits. NaN unless the result must be exact. */
static long double on_literals(enum node_form form, struct typed_number a, struct typed_number b) {
    if (!a.is_literal || !b.is_literal || !can_grow(form)) return NAN;
    if (form == FORM_LEFT) return b.value < 0 ? NAN : ldexp(a.value, (int)fmin(b.value, 100));
    return form == FORM_TIMES ? a.value * b.value
                              : a.value + (form == FORM_PLUS ? b.value : -b.value);
}

bool is_refused(enum node_form form, struct typed_number a, struct typed_number b) {
    const bool needs_sign = form == FORM_RIGHT || (form >= FORM_FLOOR_OVER && form <= FORM_MAX);
    const struct typed_number other = a.type == UNIQD_U64 ? b : a;
    if ((a.type == UNIQD_U64 || b.type == UNIQD_U64) &&
        (other.is_signed || (needs_sign && other.is_literal && other.value < 0)))
        return true;
    const long double exact = on_literals(form, a, b);
    return exact < -0x1p63L || exact >= 0x1p64L ||
           (form == FORM_PLUS && a.narrow == UNIQD_BOOL && b.narrow == UNIQD_BOOL);
}

static bool fits_beside(struct typed_number number, struct typed_number other) {
    return number.narrow || (number.is_literal && other.narrow > UNIQD_BOOL &&
                             wrap(other.narrow, (big)number.value) == number.value);
}

static uniqd_type narrow_type(enum node_form form, struct typed_number a, struct typed_number b) {
    if (a.narrow == UNIQD_BOOL && b.narrow == UNIQD_BOOL) {
        const bool is_logic = form <= FORM_BIT_AND || form == FORM_TIMES || form >= FORM_MIN;
        return is_logic && form != FORM_NEGATE ? UNIQD_BOOL : UNIQD_NO_TYPE;
    }
    if (can_grow(form) || form == FORM_NEGATE || !fits_beside(a, b) || !fits_beside(b, a))
        return UNIQD_NO_TYPE;
    return MAX(a.narrow, b.narrow);
}

/* An operation of one operand is given it twice. */
static struct typed_number arithmetic(enum node_form form, struct typed_number a,
                                      struct typed_number b) {
    struct typed_number result = {.is_literal = a.is_literal && b.is_literal};
    if (is_real(a) || is_real(b)) {
        const uniqd_type type = result.type =
            suits_f32(a) && suits_f32(b) && !result.is_literal ? UNIQD_F32 : UNIQD_F64;
        result.value = in(type, on_reals(form, type, (double)nearest(type, a.value),
                                         (double)nearest(type, b.value)));
        if (form >= FORM_NEGATE) result.type = a.type;
        return result;
    }
    if (form == FORM_INVERT && a.narrow == UNIQD_BOOL) return truth(a.value == 0);
    if (form == FORM_INVERT && a.narrow) return of_type(a.narrow, wrap(a.narrow, ~(big)a.value));
    const long double exact = on_literals(form, a, b);
    if (!isnan(exact))
        return (struct typed_number){(long double)(big)exact,
                                     exact > INT64_MAX ? UNIQD_U64 : UNIQD_I64, .is_literal = true};
    result.narrow = narrow_type(form, a, b);
    const uniqd_type type = result.type =
        a.type == UNIQD_U64 || b.type == UNIQD_U64 ? UNIQD_U64 : UNIQD_I64;
    result.value =
        wrap(type, on_integers(form, (big)wrap(type, (big)a.value), (big)wrap(type, (big)b.value)));
    result.is_signed = a.is_signed || b.is_signed;
    return result;
}

struct typed_number evaluate(const struct node *node, const char *const elements[2]) {
    struct typed_number of[MAX_CHILDREN] = {0};
    for (unsigned i = 0; i < node->child_count; i++) of[i] = evaluate(node->children[i], elements);
    bool all = true, any = false;
    uint64_t bits = 0;
    switch (node->form) {
    case FORM_LITERAL: return literal(node->literal);
    case FORM_MEMBER:
        memcpy(&bits, elements[node->side] + node->member.offset, type_size(node->member.type));
        return of_type(node->member.type, reference_value(node->member.type, bits));
    case FORM_OR: return truth(of[0].value != 0 || of[1].value != 0);
    case FORM_AND: return truth(of[0].value != 0 && of[1].value != 0);
    case FORM_NOT: return truth(of[0].value == 0);
    case FORM_CAST: return converted(of[0], node->cast);
    case FORM_ISNAN: return truth(isnan(of[0].value));
    case FORM_ISINF: return truth(isinf(of[0].value));
    case FORM_ISFINITE: return truth(isfinite(of[0].value));
    case FORM_CHAIN:
        for (unsigned i = 1; i < node->child_count; i++)
            all &= holds(of[i - 1], node->comparisons[i], of[i]);
        return truth(all);
    case FORM_IN:
        for (unsigned i = 1; i < node->child_count; i++) any |= holds(of[0], UNIQD_EQ, of[i]);
        return truth(any);
    default: return arithmetic(node->form, of[0], of[node->child_count > 1]);
    }
}
