#include "tests/differential/judge.h"

#include <math.h>

#include "proto/model/names.h"

struct number {
    uniqd_type type;
    uint64_t bits;
};

static inline struct number number_in(const struct anatomy *anatomy, const void *element,
                                      unsigned index) {
    const struct member member = anatomy->members[index];
    return (struct number){member.type, member_get(element, member)};
}

static long double value_of(struct number number) {
    return reference_value(number.type, number.bits);
}

void judge_init(struct judge *judge, const uniqd_job *job) {
    anatomy_init(&judge->a, kind_of(&job->input));
    anatomy_init(&judge->b, kind_of(job->other.type ? &job->other : &job->input));
    const bool merges_nans = job->operation == UNIQD_OP_DISTINCT && !job->equality;
    judge->equality = merges_nans ? UNIQD_NANS_EQUAL : job->equality;
    judge->rtol = job->rtol;
    judge->atol = job->atol;
    judge->condition = reference_condition(job);
    judge->twin = job->predicate.text ? twin_of(job->predicate.text) : NULL;
    judge->parameter = job->predicate.parameter_count ? job->predicate.parameters[0].as.i : 0;
}

bool judge_passes(const struct judge *judge, const void *x) {
    if (judge->twin) return judge->twin->holds(x, NULL, judge->parameter);
    if (judge->condition.type != UNIQD_RECORD)
        return reference_passes(&judge->condition, number_in(&judge->a, x, 0).bits);
    for (unsigned i = 0; i < judge->a.count; i++)
        if (value_of(number_in(&judge->a, x, i)) != 0) return true;
    return false;
}

static bool is_float(struct number number) { return type_kind(number.type) == KIND_FLOAT; }

static bool fits_f32(struct number number) { return is_float(number) && number.type != UNIQD_F64; }

/* Two integers are subtracted exactly, and only the difference is rounded. */
static double gap_in_f64(struct number a, struct number b) {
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
static double error_between(struct number a, struct number b) {
    if (is_float(a) == is_float(b)) return gap_in_f64(a, b);
    return fabs((double)((quad)value_of(a) - (quad)value_of(b)));
}

static bool are_close(const struct judge *judge, struct number a, struct number b) {
    const long double x = value_of(a), y = value_of(b);
    if (!isfinite(x) || !isfinite(y)) return false;
    /* volatile keeps the compiler from fusing the multiplication with the addition. */
    if (fits_f32(a) && fits_f32(b)) {
        const volatile float scaled = (float)judge->rtol * fabsf((float)y);
        return fabsf((float)x - (float)y) <= (float)judge->atol + scaled;
    }
    const volatile double scaled = judge->rtol * fabs((double)y);
    return gap_in_f64(a, b) <= judge->atol + scaled;
}

static inline bool are_equal(const struct judge *judge, struct number a, struct number b) {
    if (a.type == b.type) return reference_same(a.type, judge->equality, a.bits, b.bits);
    const long double x = value_of(a), y = value_of(b);
    return x == y || (judge->equality == UNIQD_NANS_EQUAL && isnan(x) && isnan(y));
}

bool judge_same(const struct judge *judge, const void *a, const void *b) {
    if (judge->twin) return judge->twin->holds(a, b, judge->parameter);
    const bool tolerant = judge->rtol != 0 || judge->atol != 0;
    for (unsigned i = 0; i < judge->a.count; i++) {
        const struct number x = number_in(&judge->a, a, i), y = number_in(&judge->b, b, i);
        if (!are_equal(judge, x, y) && !(tolerant && are_close(judge, x, y))) return false;
    }
    return true;
}

static int order_of(struct number a, struct number b, bool bitwise) {
    if (a.bits == b.bits) return 0;
    const long double x = value_of(a), y = value_of(b);
    if (x < y || (!isnan(x) && isnan(y))) return -1;
    if (x > y || (isnan(x) && !isnan(y))) return 1;
    if (!bitwise) return 0;
    if (x == 0) return signbit(x) ? -1 : 1;
    return a.bits < b.bits ? -1 : 1;
}

int judge_order(const struct judge *judge, const void *a, const void *b) {
    int order = 0;
    for (unsigned i = 0; i < judge->a.count && !order; i++)
        order = order_of(number_in(&judge->a, a, i), number_in(&judge->a, b, i),
                         judge->equality == UNIQD_BITWISE);
    return order;
}

struct distance judge_distance(const struct judge *judge, const void *a, const void *b) {
    struct distance largest = {.absolute = -1, .relative = -1};
    for (unsigned i = 0; i < judge->a.count; i++) {
        const struct number x = number_in(&judge->a, a, i), y = number_in(&judge->b, b, i);
        if (isnan(value_of(x)) || isnan(value_of(y))) {
            largest.has_nan = true;
            continue;
        }
        double absolute = 0, relative = 0;
        if (value_of(x) != value_of(y)) {
            const double scale = fabs((double)value_of(y));
            absolute = error_between(x, y);
            relative = scale == 0 || isinf(absolute) ? INFINITY : absolute / scale;
        }
        largest.absolute = fmax(largest.absolute, absolute);
        largest.relative = fmax(largest.relative, relative);
    }
    return largest;
}
