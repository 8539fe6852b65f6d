/* Every operation that a program can do, as one expression that is both C and CUDA C++.
 *
 * The interpreter compiles this table and program_source() quotes it. Each row exists in a narrow
 * and a wide form, in which U, S and F are the unsigned, signed and float types of BITS bits, and
 * LARGEST is the largest finite F. A value is only bits: each operand is read as its row says.
 * A truth is a u32 that is 0 or 1.
 */
#pragma once

/* name, type of the result, types of the operands a to d (N for none), expression */
// clang-format off
#define OPERATIONS(X)                                                                              \
    X(ADD,            U,   U, U, N, N,     a + b)                                                  \
    X(SUBTRACT,       U,   U, U, N, N,     a - b)                                                  \
    X(MULTIPLY,       U,   U, U, N, N,     a * b)                                                  \
    X(AND,            U,   U, U, N, N,     a & b)                                                  \
    X(OR,             U,   U, U, N, N,     a | b)                                                  \
    X(XOR,            U,   U, U, N, N,     a ^ b)                                                  \
    X(INVERT,         U,   U, N, N, N,     ~a)                                                     \
    X(NEGATE_IF,      U,   U, u32, N, N,   b ? 0 - a : a)                                          \
    X(INVERT_IF,      U,   U, u32, N, N,   a ^ (0 - (U)b))                                         \
    X(SHIFT_LEFT,     U,   U, U, N, N,     b < BITS ? a << b : 0)                                  \
    X(SHIFT_RIGHT_U,  U,   U, U, N, N,     b < BITS ? a >> b : 0)                                  \
    X(SHIFT_RIGHT_S,  S,   S, U, N, N,     a >> (b < BITS ? b : BITS - 1))                         \
    X(MIN_U,          U,   U, U, N, N,     a < b ? a : b)                                          \
    X(MIN_S,          S,   S, S, N, N,     a < b ? a : b)                                          \
    X(MAX_U,          U,   U, U, N, N,     a > b ? a : b)                                          \
    X(MAX_S,          S,   S, S, N, N,     a > b ? a : b)                                          \
    /* Division of magnitudes; divide.c puts these together. */                                    \
    X(QUOTIENT,       U,   U, U, N, N,     b ? a / b : 0)                                          \
    X(MULTIPLY_HIGH,  U,   U, U, N, N,     multiply_high(a, b))                                    \
    X(FINISH_QUOTIENT, U,  U, U, U, U,     (b + ((a - b) >> c)) >> d)                              \
    X(REMAINDER,      U,   U, U, U, N,     b ? a - b * c : 0)                                      \
    X(FLIPS,          u32, u32, u32, U, N, (a ^ b) & (c != 0))                                     \
    X(SCRAMBLE,       U,   U, U, U, U,     rotate_right(a * b + c, d))                             \
    /* Floats */                                                                                   \
    X(ADD_F,          F,   F, F, N, N,     a + b)                                                  \
    X(SUBTRACT_F,     F,   F, F, N, N,     a - b)                                                  \
    X(MULTIPLY_F,     F,   F, F, N, N,     a * b)                                                  \
    X(DIVIDE_F,       F,   F, F, N, N,     a / b)                                                  \
    X(NEGATE_F,       F,   F, N, N, N,     -a)                                                     \
    X(ABS_F,          F,   F, N, N, N,     fabs(a))                                                \
    X(FLOOR_F,        F,   F, N, N, N,     floor(a))                                               \
    X(MIN_F,          F,   F, F, N, N,     ((a < b) | (a != a)) ? a : b)                           \
    X(MAX_F,          F,   F, F, N, N,     ((a > b) | (a != a)) ? a : b)                           \
    X(DIV_F,          F,   F, F, N, N,     trunc(a / b))                                           \
    X(REM_F,          F,   F, F, N, N,     fmod(a, b))                                             \
    /* Python's % and //, in which c is rem(a, b). The quotient is nearly whole until snapped. */  \
    X(MODULO_F,       F,   N, F, F, N,     c == 0 ? copysign(c, b)                                 \
                                           : (b < 0) != (c < 0) ? c + b : c)                       \
    X(NEAR_QUOTIENT_F, F,  F, F, F, N,     (a - c) / b - (F)((c != 0) & ((b < 0) != (c < 0))))     \
    X(SNAP_QUOTIENT_F, F,  F, F, F, N,     b == 0 ? a / b : c == 0 ? copysign(c, a / b)            \
                                           : floor(c) + (F)(c - floor(c) > (F)0.5))                \
    /* a rounded to the precision that is left beside b; infinite from c on; with d's sign */      \
    X(COARSEN_F,      F,   F, F, F, F,     copysign(a + b - b >= c ? c * LARGEST : a + b - b, d))  \
    /* Of the complex number a + bi; the second is d + c times its modulus. */                     \
    X(MODULUS_F,      F,   F, F, N, N,     modulus(a, b))                                          \
    X(COMPLEX_BOUND_F, F,  F, F, F, F,     d + (F)modulus_times(a, b, c))                          \
    /* Truths */                                                                                   \
    X(NOT,            u32, u32, N, N, N,   a ^ 1)                                                  \
    X(NONZERO,        u32, U, N, N, N,     a != 0)                                                 \
    X(NEGATIVE,       u32, S, N, N, N,     a < 0)                                                  \
    X(EQUAL,          u32, U, U, N, N,     a == b)                                                 \
    X(LESS_U,         u32, U, U, N, N,     a < b)                                                  \
    X(LESS_S,         u32, S, S, N, N,     a < b)                                                  \
    X(AT_MOST_U,      u32, U, U, N, N,     a <= b)                                                 \
    X(AT_MOST_S,      u32, S, S, N, N,     a <= b)                                                 \
    X(NONZERO_F,      u32, F, N, N, N,     a != 0)                                                 \
    X(EQUAL_F,        u32, F, F, N, N,     a == b)                                                 \
    X(LESS_F,         u32, F, F, N, N,     a < b)                                                  \
    X(AT_MOST_F,      u32, F, F, N, N,     a <= b)                                                 \
    X(IS_NAN,         u32, F, N, N, N,     a != a)                                                 \
    X(IS_INF,         u32, F, N, N, N,     fabs(a) > LARGEST)                                      \
    X(IS_FINITE,      u32, F, N, N, N,     fabs(a) <= LARGEST)                                     \
    X(BOTH_NAN,       u32, F, F, N, N,     (a != a) & (b != b))                                    \
    /* c is rtol and d is atol; in WITHIN, a is the difference. */                                 \
    X(WITHIN,         u32, F, F, F, F,     (a == 0) | (fabs(a) <= d + c * fabs(b)))                \
    X(CLOSE,          u32, F, F, F, F,     (a == b) | ((fabs(a - b) <= d + c * fabs(b)) &          \
                                           (fabs(a) <= LARGEST) & (fabs(b) <= LARGEST)))           \
    /* Has the sign of a + c - b, where c is what rounding to a left out. */                       \
    X(ORDER_F,        F,   F, F, F, N,     a == b ? c : a - b)                                     \
    /* Conversions; those to integers saturate at b and c. */                                      \
    X(EXTEND_I8,      S,   u32, N, N, N,   (i32)(a << 24) >> 24)                                   \
    X(EXTEND_I16,     S,   u32, N, N, N,   (i32)(a << 16) >> 16)                                   \
    X(EXTEND_I32,     S,   i32, N, N, N,   a)                                                      \
    X(EXTEND_U32,     U,   u32, N, N, N,   a)                                                      \
    X(LOW_WORD,       u32, U, N, N, N,     a)                                                      \
    X(FROM_I32,       F,   i32, N, N, N,   a)                                                      \
    X(FROM_U32,       F,   u32, N, N, N,   a)                                                      \
    X(FROM_I64,       F,   i64, N, N, N,   a)                                                      \
    X(FROM_U64,       F,   u64, N, N, N,   a)                                                      \
    X(FROM_F16,       F,   u32, N, N, N,   decode_f16(a))                                          \
    X(FROM_BF16,      u32, u32, N, N, N,   a << 16)                                                \
    X(FROM_F8E5M2,    f32, u32, N, N, N,   decode_f16(a << 8))                                     \
    X(FROM_F8E4M3,    f32, u32, N, N, N,   256 * decode_f16((a + (a & 128)) << 7 |                 \
                                                            ((a & 127) == 127 ? 0x7c00 : 0)))      \
    X(FROM_F32,       F,   f32, N, N, N,   a)                                                      \
    X(FROM_F64,       F,   f64, N, N, N,   a)                                                      \
    X(TO_I32,         i32, F, i32, i32, N, a != a ? 0 : a <= (F)b ? b : a >= (F)c ? c : (i32)a)    \
    X(TO_I64,         i64, F, i64, i64, N, a != a ? 0 : a <= (F)b ? b : a >= (F)c ? c : (i64)a)    \
    X(TO_U64,         u64, F, u64, u64, N, a != a ? 0 : a <= (F)b ? b : a >= (F)c ? c : (u64)a)
// clang-format on

#define AS_OPCODE(name, ...) OP_##name,
enum opcode { OPERATIONS(AS_OPCODE) OP_CONSTANT, OP_LOAD };

enum { COMPUTED_OPCODES = OP_CONSTANT, MAX_OPERANDS = 4 };
