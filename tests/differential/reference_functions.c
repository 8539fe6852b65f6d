#include "tests/differential/reference_functions.h"

#include <math.h>
#include <stdlib.h>

#include "proto/util/base.h"

struct kibibyte {
    float reals[128];
    int32_t integers[128];
};

static int64_t floor_divide(int64_t n, int64_t by) {
    return by ? n / by - (n % by && (n < 0) != (by < 0)) : 0;
}

static int64_t floor_remainder(int64_t n, int64_t by) {
    return by ? n - floor_divide(n, by) * by : 0;
}

// clang-format off
/* name, text, dtype, C type, C expression */
#define UNARY(X)                                                                               \
    X(multiple, "x % $0 == 0 && x > 10", NUMBER(I32), int32_t,                                     \
      floor_remainder(x, parameter) == 0 && x > 10)                                                \
    X(small_or_nan, "isnan(x) or abs(x) < 2.5", NUMBER(F32), float, isnan(x) || fabsf(x) < 2.5F)   \
    X(listed, "x in (0, 3, 255)", NUMBER(U8), uint8_t, x == 0 || x == 3 || x == 255)               \
    X(between, "-3 <= x < $0", NUMBER(I16), int16_t, -3 <= x && x < parameter)                     \
    X(at_least_one, "x >= 1", NUMBER(F64), double, x >= 1)                                         \
    X(no_remainder, "x % -1 == 0", NUMBER(I64), int64_t, true)                                     \
    X(no_quotient, "x // 0 == 0", NUMBER(I64), int64_t, true)                                      \
    X(seven_tenths, "floor(x * 10) == 7", NUMBER(F32), float, floorf(x * 10) == 7)                 \
    X(ends_in_nine, "x % 10 == 9", NUMBER(U64), uint64_t, x % 10 == 9)                             \
    X(rising, "x.x < x.y", RECORD(int2), struct int2, x.x < x.y)                                   \
    X(yellowish, "x[0] + x[1] > x[2] * 2", RECORD(pixel), struct pixel, x.r + x.g > x.b * 2)       \
    X(tagged, "x.tag == 1 || x.value > 2", RECORD(padded), struct padded,                          \
      x.tag == 1 || x.value > 2)                                                                   \
    X(far_ends, "x.reals[0] > 0 or x.integers[126] < 0", RECORD(kibibyte), struct kibibyte,        \
      x.reals[0] > 0 || x.integers[126] < 0)

/* name, text, a's dtype and C type, b's dtype and C type, C expression */
#define BINARY(X)                                                                               \
    X(within_one, "abs(a - b) <= 1", NUMBER(F64), double, NUMBER(F64), double, fabs(a - b) <= 1)   \
    X(same_tens, "a // 10 == b // 10", NUMBER(I32), int32_t, NUMBER(I32), int32_t,                 \
      floor_divide(a, 10) == floor_divide(b, 10))                                                  \
    X(ascending, "a < b", NUMBER(I16), int16_t, NUMBER(I16), int16_t, a < b)                       \
    X(step, "a + $0 >= b", NUMBER(U8), uint8_t, NUMBER(U8), uint8_t, a + parameter >= b)           \
    X(below, "a <= b", NUMBER(I32), int32_t, NUMBER(F64), double, a <= b)                          \
    X(same_x, "a.x == b.x", RECORD(int2), struct int2, RECORD(int2), struct int2, a.x == b.x)      \
    X(crossed, "a.y <= b.x", RECORD(double2), struct double2, RECORD(double2), struct double2,     \
      a.y <= b.x)                                                                                  \
    X(lighter, "a.id == b.id and not a.weight < b.weight", RECORD(unaligned), struct unaligned,    \
      RECORD(unaligned), struct unaligned, a.id == b.id && !(a.weight < b.weight))
// clang-format on

#define LOAD(type, name, from)                                                                     \
    type name;                                                                                     \
    memcpy(&(name), from, sizeof(name))
#define DEFINE_UNARY(name, text, dtype, type, expression)                                          \
    static bool name(const void *at_a, const void *at_b, int64_t parameter) {                      \
        LOAD(type, x, at_a);                                                                       \
        return expression;                                                                         \
    }
#define DEFINE_BINARY(name, text, a_dtype, a_type, b_dtype, b_type, expression)                    \
    static bool name(const void *at_a, const void *at_b, int64_t parameter) {                      \
        LOAD(a_type, a, at_a);                                                                     \
        LOAD(b_type, b, at_b);                                                                     \
        return expression;                                                                         \
    }
UNARY(DEFINE_UNARY)
BINARY(DEFINE_BINARY)

// NOLINTBEGIN(bugprone-macro-parentheses): a dtype is a list in braces
#define LIST_UNARY(name, text, dtype, ...) {text, name, .a = dtype},
#define LIST_BINARY(name, text, a_dtype, a_type, b_dtype, ...) {text, name, a_dtype, .b = b_dtype},
// NOLINTEND(bugprone-macro-parentheses)
const struct reference_function reference_functions[] = {UNARY(LIST_UNARY) BINARY(LIST_BINARY)};
const size_t reference_function_count = COUNT_OF(reference_functions);

static bool is_not_finite(long double value) { return !isfinite(value); }
const struct reference_function not_finite_function = {"not isfinite(x)",
                                                       .holds_for_a_part = is_not_finite};

const struct reference_function *reference_function_for(const char *text) {
    if (strcmp(not_finite_function.text, text) == 0) return &not_finite_function;
    for (size_t i = 0; i < reference_function_count; i++)
        if (strcmp(reference_functions[i].text, text) == 0) return &reference_functions[i];
    abort();
}
