#include "tests/differential/reference.h"

#include <math.h>
#include <string.h>

#include "proto/base.h"
#include "proto/names.h"

enum { F16_INFINITY = 0x7c00, BF16_INFINITY = 0x7f80 };

static float f32_value(uint32_t bits) {
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static double f64_value(uint64_t bits) {
    double value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static double f16_value(uint64_t bits) {
    const unsigned exponent = bits >> 10 & 31;
    const double fraction = (double)(bits & 1023) / 1024;
    double magnitude = (1 + fraction) * (double)(1U << exponent) / 0x1p15;
    if (exponent == 0) magnitude = fraction / 0x1p14;
    if (exponent == 31) magnitude = fraction == 0 ? INFINITY : NAN;
    return bits >> 15 ? -magnitude : magnitude;
}

static double float_value(uniqd_type type, uint64_t bits) {
    switch (type) {
    case UNIQD_F16: return f16_value(bits);
    case UNIQD_BF16: return f32_value((uint32_t)bits << 16);
    case UNIQD_F32: return f32_value((uint32_t)bits);
    default: return f64_value(bits);
    }
}

static bool is_float(uniqd_type type) {
    return type == UNIQD_F16 || type == UNIQD_BF16 || type == UNIQD_F32 || type == UNIQD_F64;
}

long double reference_value(uniqd_type type, uint64_t bits) {
    switch (type) {
    case UNIQD_BOOL: return bits != 0;
    case UNIQD_I8: return (int8_t)bits;
    case UNIQD_I16: return (int16_t)bits;
    case UNIQD_I32: return (int32_t)bits;
    case UNIQD_I64: return (int64_t)bits;
    default: return is_float(type) ? (long double)float_value(type, bits) : (long double)bits;
    }
}

bool reference_same(uniqd_type type, uniqd_equality equality, uint64_t a, uint64_t b) {
    if (equality == UNIQD_BITWISE) return a == b;
    if (type == UNIQD_BOOL) return (a != 0) == (b != 0);
    if (!is_float(type)) return a == b;
    const double x = float_value(type, a);
    const double y = float_value(type, b);
    return x == y || (equality == UNIQD_NANS_EQUAL && isnan(x) && isnan(y));
}

/* Walks up the type's values until the magnitude is short of halfway to the next; a tie goes to the
 * even one. Past the largest, the next is as far away as the one before. */
static long double nearest_16_bit(uniqd_type type, long double magnitude) {
    const unsigned infinity = type == UNIQD_F16 ? F16_INFINITY : BF16_INFINITY;
    for (unsigned bits = 0; bits < infinity; bits++) {
        const double here = float_value(type, bits);
        const double next = bits + 1 < infinity ? float_value(type, bits + 1)
                                                : 2 * here - float_value(type, bits - 1);
        const double halfway = (here + next) / 2;
        if (magnitude < halfway || (magnitude == halfway && bits % 2 == 0)) return here;
    }
    return INFINITY;
}

static long double rounded_for(uniqd_type type, long double value) {
    if (!is_float(type) || !isfinite(value)) return value;
    long double rounded;
    if (type == UNIQD_F64) rounded = (double)value;
    else if (type == UNIQD_F32) rounded = (float)value;
    else rounded = copysignl(nearest_16_bit(type, fabsl(value)), value);
    return isinf(rounded) ? value : rounded;
}

static long double scalar_value(uniqd_scalar scalar) {
    switch (scalar.kind) {
    case UNIQD_SIGNED: return scalar.as.i;
    case UNIQD_UNSIGNED: return scalar.as.u;
    case UNIQD_REAL: return scalar.as.f;
    default: return 0;
    }
}

struct condition reference_condition(const uniqd_job *job) {
    const uniqd_predicate *predicate = &job->predicate;
    return (struct condition){.type = job->input.type,
                              .comparison =
                                  predicate->comparison ? predicate->comparison : UNIQD_NE,
                              .value = rounded_for(job->input.type, scalar_value(predicate->value)),
                              .nans_equal = job->equality == UNIQD_NANS_EQUAL};
}

bool reference_passes(const struct condition *condition, uint64_t bits) {
    const long double x = reference_value(condition->type, bits);
    const long double value = condition->value;
    const bool equal = x == value || (condition->nans_equal && isnan(x) && isnan(value));
    switch (condition->comparison) {
    case UNIQD_EQ: return equal;
    case UNIQD_NE: return !equal;
    case UNIQD_LT: return x < value;
    case UNIQD_LE: return x <= value;
    case UNIQD_GT: return x > value;
    default: return x >= value;
    }
}

static uniqd_result count(const uniqd_job *job, size_t width) {
    const struct condition condition = reference_condition(job);
    uniqd_result result = {0};
    for (uint64_t i = 0; i < job->input.length; i++)
        result.count += reference_passes(&condition, element_get(job->input.data, width, i));
    return result;
}

static uniqd_result find(const uniqd_job *job, size_t width) {
    const struct condition condition = reference_condition(job);
    for (uint64_t i = 0; i < job->input.length; i++)
        if (reference_passes(&condition, element_get(job->input.data, width, i)))
            return (uniqd_result){.found = true, .index = i};
    return (uniqd_result){.index = job->input.length};
}

static uniqd_result mismatch(const uniqd_job *job, size_t width) {
    const uint64_t common = MIN(job->input.length, job->other.length);
    uint64_t i = 0;
    while (i < common &&
           reference_same(job->input.type, job->equality, element_get(job->input.data, width, i),
                          element_get(job->other.data, width, i)))
        i++;
    const bool equal = i == job->input.length && i == job->other.length;
    return (uniqd_result){.index = i, .found = !equal, .equal = equal};
}

static bool repeats_previous(const uniqd_job *job, size_t width, uint64_t i) {
    return i > 0 && reference_same(job->input.type, job->equality,
                                   element_get(job->input.data, width, i - 1),
                                   element_get(job->input.data, width, i));
}

static uniqd_result adjacent_find(const uniqd_job *job, size_t width) {
    for (uint64_t i = 1; i < job->input.length; i++)
        if (repeats_previous(job, width, i)) return (uniqd_result){.found = true, .index = i - 1};
    return (uniqd_result){.index = job->input.length};
}

/* With no output it only counts. */
static uniqd_result unique(const uniqd_job *job, size_t width) {
    uint64_t runs = 0;
    for (uint64_t i = 0; i < job->input.length; i++) {
        if (repeats_previous(job, width, i)) continue;
        if (runs < job->output.length)
            element_set(job->output.data, width, runs, element_get(job->input.data, width, i));
        runs++;
    }
    return (uniqd_result){.count = runs};
}

static uniqd_result copy(const uniqd_job *job, size_t width) {
    memcpy(job->output.data, job->input.data, job->input.length * width);
    return (uniqd_result){.count = job->input.length};
}

static uniqd_result result_of(const uniqd_job *job) {
    const size_t width = type_size(job->input.type);
    switch (job->operation) {
    case UNIQD_OP_COUNT: return count(job, width);
    case UNIQD_OP_FIND: return find(job, width);
    case UNIQD_OP_EQUAL: return (uniqd_result){.equal = mismatch(job, width).equal};
    case UNIQD_OP_MISMATCH: return mismatch(job, width);
    case UNIQD_OP_UNIQUE:
    case UNIQD_OP_UNIQUE_COUNT: return unique(job, width);
    case UNIQD_OP_ADJACENT_FIND: return adjacent_find(job, width);
    case UNIQD_OP_COPY: return copy(job, width);
    case UNIQD_NO_OPERATION: break;
    }
    return (uniqd_result){0};
}

struct answer reference_run(const uniqd_job *job) {
    struct answer answer = {.result = result_of(job)};
    if (job->output.type) {
        answer.written[ROLE_OUTPUT] = MIN(answer.result.count, job->output.length);
        if (answer.result.count > job->output.length) answer.status = UNIQD_E_OUTPUT_FULL;
    }
    return answer;
}
