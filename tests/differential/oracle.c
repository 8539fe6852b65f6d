#include "tests/differential/oracle.h"

#include <math.h>

#include "proto/model/names.h"
#include "tests/differential/reference_complex.h"

static inline struct typed_bits number_in(const struct flat_dtype *flat, const void *element,
                                          unsigned index) {
    const struct member member = flat->numbers[index];
    return (struct typed_bits){member.type, member_get(element, member)};
}

static bool has_nan(struct number_parts number) {
    return isnan(value_of(number.real)) || isnan(value_of(number.imaginary));
}

static inline bool is_complex_pair(const struct flat_dtype *a, const struct flat_dtype *b,
                                   unsigned index) {
    return type_is_complex(a->numbers[index].type) || type_is_complex(b->numbers[index].type);
}

void oracle_init(struct oracle *oracle, const uniqd_job *job) {
    flat_dtype_init(&oracle->a, dtype_of(&job->input));
    const uniqd_array *second = job->set.type ? &job->set : &job->other;
    flat_dtype_init(&oracle->b, dtype_of(second->type ? second : &job->input));
    const bool merges_nans = job->operation == UNIQD_OP_DISTINCT && !job->equality;
    oracle->equality = merges_nans ? UNIQD_NANS_EQUAL : job->equality;
    oracle->rtol = job->rtol;
    oracle->atol = job->atol;
    oracle->condition = reference_condition(job);
    oracle->function = job->predicate.text ? reference_function_for(job->predicate.text) : NULL;
    oracle->parameter = job->predicate.parameter_count ? job->predicate.parameters[0].as.i : 0;
}

/* The condition is == or !=. */
static bool complex_passes(struct reference_condition condition, struct number_parts x) {
    const bool equal = condition.nans_equal && isnan(condition.value)
                           ? has_nan(x)
                           : value_of(x.real) == condition.value && value_of(x.imaginary) == 0;
    return equal == (condition.comparison == UNIQD_EQ);
}

static bool is_not_zero(long double value) { return value != 0; }

static bool holds_for_a_member(const struct flat_dtype *flat, const void *x,
                               bool (*holds)(long double)) {
    for (unsigned i = 0, member = 0; i < flat->number_count; i++)
        for (int part = 0; part <= type_is_complex(flat->numbers[i].type); part++, member++) {
            const struct member each = flat->members[member];
            if (!is_missing(flat, x, i) && holds(reference_value(each.type, member_get(x, each))))
                return true;
        }
    return false;
}

bool oracle_passes(const struct oracle *oracle, const void *x) {
    const struct reference_function *function = oracle->function;
    if (function && function->holds) return function->holds(x, NULL, oracle->parameter);
    if (function) return holds_for_a_member(&oracle->a, x, function->holds_for_a_part);
    if (oracle->condition.type == UNIQD_RECORD)
        return holds_for_a_member(&oracle->a, x, is_not_zero);
    if (is_missing(&oracle->a, x, 0))
        return oracle->condition.nans_equal && oracle->condition.comparison == UNIQD_EQ &&
               isnan(oracle->condition.value);
    if (oracle->a.count > 1)
        return complex_passes(oracle->condition, parts_of(x, oracle->a.numbers[0]));
    return reference_passes(&oracle->condition, number_in(&oracle->a, x, 0).bits);
}

static bool is_float(struct typed_bits number) { return type_kind(number.type) == KIND_FLOAT; }

static bool fits_f32(struct typed_bits number) {
    return is_float(number) && number.type != UNIQD_F64;
}

/* Two integers are subtracted exactly, and only the difference is rounded. */
static double gap_in_f64(struct typed_bits a, struct typed_bits b) {
    if (is_float(a) || is_float(b)) return fabs((double)value_of(a) - (double)value_of(b));
    __extension__ const __int128 gap = (__int128)value_of(a) - (__int128)value_of(b);
    return fabs((double)gap);
}

#ifdef __x86_64__
__extension__ typedef __float128 quad;
#else
typedef long double quad;
#endif

/* An integer keeps all its bits beside a float too, so elements that differ have an error. */
static double error_between(struct typed_bits a, struct typed_bits b) {
    if (is_float(a) == is_float(b)) return gap_in_f64(a, b);
    return fabs((double)((quad)value_of(a) - (quad)value_of(b)));
}

static bool are_close(const struct oracle *oracle, uniqd_type declared, struct typed_bits a,
                      struct typed_bits b) {
    if (declared == UNIQD_TEXT) return false;
    const long double x = value_of(a), y = value_of(b);
    if (!isfinite(x) || !isfinite(y)) return false;
    /* volatile keeps the compiler from fusing the multiplication with the addition. */
    if (fits_f32(a) && fits_f32(b)) {
        const volatile float scaled = (float)oracle->rtol * fabsf((float)y);
        return fabsf((float)x - (float)y) <= (float)oracle->atol + scaled;
    }
    const volatile double scaled = declared == UNIQD_TIME ? 0 : oracle->rtol * fabs((double)y);
    return gap_in_f64(a, b) <= oracle->atol + scaled;
}

static inline bool are_equal(const struct oracle *oracle, struct typed_bits a,
                             struct typed_bits b) {
    if (a.type == b.type) return reference_same(a.type, oracle->equality, a.bits, b.bits);
    const long double x = value_of(a), y = value_of(b);
    return x == y || (oracle->equality == UNIQD_NANS_EQUAL && isnan(x) && isnan(y));
}

static bool is_finite(struct number_parts number) {
    return isfinite(value_of(number.real)) && isfinite(value_of(number.imaginary));
}

static struct modulus modulus_of(struct number_parts number) {
    return reference_modulus((double)value_of(number.real), (double)value_of(number.imaginary));
}

static double rounded(double value, bool to_f32) { return to_f32 ? (float)value : value; }

/* A sum of two f32 values rounds the same through f64 as it does directly. */
static bool are_close_complex(const struct oracle *oracle, struct number_parts a,
                              struct number_parts b) {
    if (!is_finite(a) || !is_finite(b)) return false;
    const bool in_f32 = fits_f32(a.real) && fits_f32(b.real);
    const struct modulus scale = modulus_of(b);
    const struct modulus gap =
        reference_modulus(rounded(gap_in_f64(a.real, b.real), in_f32),
                          rounded(gap_in_f64(a.imaginary, b.imaginary), in_f32));
    const volatile double scaled =
        rounded(rounded(oracle->rtol, in_f32) * scale.value * scale.unit, in_f32);
    return rounded(gap.value * gap.unit, in_f32) <=
           rounded(rounded(oracle->atol, in_f32) + scaled, in_f32);
}

static bool is_tolerant(const struct oracle *oracle) {
    return oracle->rtol != 0 || oracle->atol != 0;
}

static bool are_same_complex(const struct oracle *oracle, struct number_parts a,
                             struct number_parts b) {
    if (oracle->equality == UNIQD_NANS_EQUAL && has_nan(a) && has_nan(b)) return true;
    if (are_equal(oracle, a.real, b.real) && are_equal(oracle, a.imaginary, b.imaginary))
        return true;
    return is_tolerant(oracle) && are_close_complex(oracle, a, b);
}

static inline bool are_same_at(const struct oracle *oracle, const void *a, const void *b,
                               unsigned index) {
    const int missing = is_missing(&oracle->a, a, index) + is_missing(&oracle->b, b, index);
    if (missing)
        return missing == 2 &&
               (oracle->equality == UNIQD_NANS_EQUAL || oracle->equality == UNIQD_BITWISE);
    if (is_complex_pair(&oracle->a, &oracle->b, index))
        return are_same_complex(oracle, parts_of(a, oracle->a.numbers[index]),
                                parts_of(b, oracle->b.numbers[index]));
    const struct typed_bits x = number_in(&oracle->a, a, index),
                            y = number_in(&oracle->b, b, index);
    return are_equal(oracle, x, y) ||
           (is_tolerant(oracle) && are_close(oracle, oracle->a.declared[index], x, y));
}

bool oracle_same(const struct oracle *oracle, const void *a, const void *b) {
    if (oracle->function) return oracle->function->holds(a, b, oracle->parameter);
    for (unsigned i = 0; i < oracle->a.number_count; i++)
        if (!are_same_at(oracle, a, b, i)) return false;
    return true;
}

static int order_of(struct typed_bits a, struct typed_bits b, bool bitwise) {
    if (a.bits == b.bits && a.type == b.type) return 0;
    const long double x = value_of(a), y = value_of(b);
    if (x < y || (!isnan(x) && isnan(y))) return -1;
    if (x > y || (isnan(x) && !isnan(y))) return 1;
    if (!bitwise) return 0;
    if (x == 0) return signbit(x) ? -1 : 1;
    return a.bits < b.bits ? -1 : 1;
}

/* NumPy sorts by this first. */
static int nan_rank(struct number_parts number) {
    return 2 * !!isnan(value_of(number.real)) + !!isnan(value_of(number.imaginary));
}

/* Bitwise, it sorts as a record of its two parts does. */
static int complex_order(struct number_parts a, struct number_parts b, uniqd_equality equality) {
    const bool bitwise = equality == UNIQD_BITWISE;
    if (equality == UNIQD_NANS_EQUAL && has_nan(a) && has_nan(b)) return 0;
    if (!bitwise && nan_rank(a) != nan_rank(b)) return nan_rank(a) - nan_rank(b);
    const int order = order_of(a.real, b.real, bitwise);
    return order ? order : order_of(a.imaginary, b.imaginary, bitwise);
}

int oracle_order(const struct oracle *oracle, const struct flat_dtype *first, const void *a,
                 const void *b) {
    const bool bitwise = oracle->equality == UNIQD_BITWISE;
    int order = 0;
    for (unsigned i = 0; i < first->number_count && !order; i++) {
        const bool lacks_a = is_missing(first, a, i), lacks_b = is_missing(&oracle->b, b, i);
        if (lacks_a || lacks_b) order = lacks_a - lacks_b;
        else if (is_complex_pair(first, &oracle->b, i))
            order = complex_order(parts_of(a, first->numbers[i]), parts_of(b, oracle->b.numbers[i]),
                                  oracle->equality);
        else order = order_of(number_in(first, a, i), number_in(&oracle->b, b, i), bitwise);
    }
    return order;
}

/* 0 between two equal infinities too. */
static double part_error(struct typed_bits a, struct typed_bits b) {
    return value_of(a) == value_of(b) ? 0 : error_between(a, b);
}

static struct distance distance_at(const struct oracle *oracle, const void *a, const void *b,
                                   unsigned index) {
    const struct number_parts x = parts_of(a, oracle->a.numbers[index]);
    const struct number_parts y = parts_of(b, oracle->b.numbers[index]);
    if (has_nan(x) || has_nan(y) || is_missing(&oracle->a, a, index) ||
        is_missing(&oracle->b, b, index))
        return (struct distance){-1, -1, true};
    if (oracle->a.declared[index] == UNIQD_TEXT) return (struct distance){-1, -1, false};
    struct modulus gap = {part_error(x.real, y.real), 1};
    struct modulus scale = {fabs((double)value_of(y.real)), 1};
    if (is_complex_pair(&oracle->a, &oracle->b, index)) {
        gap = reference_modulus(gap.value, part_error(x.imaginary, y.imaginary));
        scale = modulus_of(y);
    }
    const double absolute = gap.value * gap.unit;
    if (absolute == 0 || isinf(absolute)) return (struct distance){absolute, absolute, false};
    return (struct distance){absolute, absolute / scale.unit / scale.value, false};
}

struct distance oracle_distance(const struct oracle *oracle, const void *a, const void *b) {
    struct distance largest = {.absolute = -1, .relative = -1};
    for (unsigned i = 0; i < oracle->a.number_count; i++) {
        const struct distance distance = distance_at(oracle, a, b, i);
        largest.absolute = fmax(largest.absolute, distance.absolute);
        largest.relative = fmax(largest.relative, distance.relative);
        largest.has_nan |= distance.has_nan;
    }
    return largest;
}
