#include "kernels/expr/lower.h"

#include <math.h>

#include "kernels/backend/float_mode.h"
#include "kernels/expr/lower_cache.h"
#include "kernels/expr/sema.h"
#include "proto/model/names.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

struct predicate lower_predicate(uniqd_type type, uniqd_predicate predicate,
                                 uniqd_equality equality) {
    if (!predicate.comparison)
        return interval_predicate(type, interval_passing(type, UNIQD_NE, 0, false));
    return interval_predicate(type, interval_passing(type, predicate.comparison,
                                                     exact_value(predicate.value),
                                                     equality == UNIQD_NANS_EQUAL));
}

struct predicate lower_difference(enum source source, uniqd_type type, uniqd_equality equality) {
    struct predicate predicate = {.source = source, .width = (unsigned)type_size(type)};
    if (equality == UNIQD_BITWISE) return predicate;
    if (type == UNIQD_BOOL) predicate.difference.kind = DIFFERENT_TRUTH;
    if (type_kind(type) == KIND_FLOAT)
        predicate.difference = (struct difference){.kind = DIFFERENT_FLOAT,
                                                   .nan_above = type_facts_of(type)->nan_above,
                                                   .nans_equal = equality == UNIQD_NANS_EQUAL};
    return predicate;
}

/* By its bits, since the caller's thread may read a subnormal as 0. */
static bool is_zero(double number) { return !(known_f64(number).bits << 1); }

static bool has_tolerance(const uniqd_job *job) {
    return !is_zero(job->rtol) || !is_zero(job->atol);
}

static bool seeks_nan(const uniqd_job *job) {
    return job->equality == UNIQD_NANS_EQUAL && isnan(exact_value(job->predicate.value));
}

/* For elements whose size is a power of two. */
static bool is_aligned(const uniqd_array *array) {
    return !(((uintptr_t)array->data + array->offset) & (element_size(array) - 1));
}

/* The type of which both elements are one packed row, for this equality, if there is one. */
static uniqd_type part_type(const struct expr_input *a, const struct expr_input *b,
                            uniqd_equality equality) {
    static const uniqd_type by_size[] = {
        [1] = UNIQD_U8, [2] = UNIQD_U16, [4] = UNIQD_U32, [8] = UNIQD_U64};
    const size_t size = element_size(a->array);
    if (!array_is_packed(a->array) || !array_is_packed(b->array)) return UNIQD_NO_TYPE;
    if ((a->array->record || b->array->record) &&
        (group_is_nullable(a->whole) || group_is_nullable(b->whole)))
        return UNIQD_NO_TYPE;
    if (size != element_size(b->array) || a->whole.count != b->whole.count) return UNIQD_NO_TYPE;
    if (a->array->record || b->array->record) {
        const unsigned count = plain_members(a->whole, b->whole, equality);
        if (count && plain_bytes(a->whole, count) == size)
            return by_size[1U << __builtin_ctzll(size | 8)];
    }
    const uniqd_type type = a->whole.members->type;
    for (unsigned i = 0; i < a->whole.count; i++) {
        const struct member left = a->whole.members[i], right = b->whole.members[i];
        if (left.type != type || right.type != type || left.offset != right.offset)
            return UNIQD_NO_TYPE;
    }
    /* Two complex NaNs may differ in a part that is no NaN. */
    if (type_is_complex(type) && equality == UNIQD_NANS_EQUAL) return UNIQD_NO_TYPE;
    return a->whole.count * type_size(type) == size ? type_part(type) : UNIQD_NO_TYPE;
}

/* Whether a precompiled predicate can read each element as one number of that type. */
static bool is_one_part(const uniqd_array *array, uniqd_type type) {
    if (type_is_complex(array->type)) return false;
    return !array->record || (element_size(array) == type_size(type) && is_aligned(array));
}

/* What the job asks, short of an expression or a tolerance. */
static struct predicate precompiled(const uniqd_job *job, enum source source, uniqd_type type) {
    return source == SOURCE_ELEMENT ? lower_predicate(type, job->predicate, job->equality)
                                    : lower_difference(source, type, job->equality);
}

/* Whether precompiled() is right for times. It has one range, which cannot leave out both a value
 * and NaT, and compares pairs by their bits. */
static bool suits_times(const uniqd_job *job, enum source source) {
    if (source != SOURCE_ELEMENT)
        return job->equality == UNIQD_NANS_EQUAL || job->equality == UNIQD_BITWISE;
    return seeks_nan(job) || (job->predicate.comparison && job->predicate.comparison != UNIQD_NE);
}

/* An element is not zero, or differs from another, if any of its parts is or does. */
static struct by_parts by_parts_of(const uniqd_job *job, enum source source, uniqd_type type) {
    const size_t count = element_size(&job->input) / type_size(type);
    const bool single = source == SOURCE_ELEMENT;
    if (count > MAX_PARTS || (single && (job->predicate.text || job->predicate.comparison)))
        return (struct by_parts){0};
    return (struct by_parts){(unsigned)count,
                             precompiled(job, single ? source : SOURCE_PAIR, type)};
}

static struct ir_value element_passes(struct code *code, const uniqd_job *job,
                                      struct member_group x) {
    const uniqd_comparison comparison = job->predicate.comparison;
    if (!comparison) return is_true(code, group_truth(code, x));
    if (seeks_nan(job)) {
        const struct ir_value nan = classify_member(code, OP_IS_NAN, x.side, x.members);
        return comparison == UNIQD_EQ ? nan : EMIT(code, OP_NOT, false, nan);
    }
    const struct complex_value value = member_parts(code, x.side, *x.members);
    const struct value literal = literal_value(job->predicate.value);
    const struct ir_value truth =
        type_is_complex(x.members->type)
            ? complex_compare(code, comparison, value, as_complex(literal))
            : compare(code, comparison, value.real, literal);
    return is_true(code, (struct ternary){truth, member_validity(x.side, x.members)});
}

static struct ir_value elements_same(struct code *code, const uniqd_job *job, struct member_group a,
                                     struct member_group b) {
    if (!has_tolerance(job)) return groups_same(code, a, b, job->equality, NULL);
    const struct tolerance tolerance = tolerance_of(code, job->rtol, job->atol);
    return groups_same(code, a, b, job->equality, &tolerance);
}

static struct expr_input input_of(const uniqd_array *array, enum side side,
                                  struct member *members) {
    return (struct expr_input){array, {side, members, array_members(array, members)}};
}

/* The commonest case, which needs no look at members. */
static bool has_plain_numbers(const uniqd_job *job, enum source source) {
    const uniqd_array *a = &job->input, *b = source == SOURCE_PAIR ? &job->other : a;
    return !a->record && a->type == b->type && array_is_packed(a) && array_is_packed(b);
}

/* Whether what the job asks can be a range or a difference, given elements that suit those. */
static bool is_plain_question(const uniqd_job *job, enum source source,
                              const struct condition *condition) {
    if (job->predicate.text) return condition->form != ANYTHING && !array_has_text(&job->input);
    if (has_tolerance(job) || (job->predicate.comparison && job->input.record)) return false;
    return !type_is_time(job->input.type) || suits_times(job, source);
}

static uniqd_status lower_with(struct code *code, const uniqd_job *job, enum source source,
                               bool needs_program, struct predicate *out, uniqd_error *err) {
    const bool single = source == SOURCE_ELEMENT;
    struct member members[2][UNIQD_MAX_RECORD_BYTES];
    struct expr_input inputs[2] = {0};
    inputs[SIDE_A] = input_of(&job->input, SIDE_A, members[SIDE_A]);
    if (!single)
        inputs[SIDE_B] =
            input_of(source == SOURCE_PAIR ? &job->other : &job->input, SIDE_B, members[SIDE_B]);
    const struct expr_input *a = &inputs[SIDE_A], *b = single ? a : &inputs[SIDE_B];
    struct condition condition = {0};
    if (job->predicate.text) TRY(check_expression(code, &job->predicate, inputs, &condition, err));

    const bool plain = !needs_program && is_plain_question(job, source, &condition);
    const uniqd_type type = plain ? part_type(a, b, job->equality) : UNIQD_NO_TYPE;
    if (type && is_one_part(a->array, type) && is_one_part(b->array, type)) {
        *out = condition.form == X_IN_INTERVAL ? interval_predicate(type, condition.interval)
                                               : precompiled(job, source, type);
        return UNIQD_OK;
    }

    if (type) code->by_parts = by_parts_of(job, source, type);
    if (has_tolerance(job) && has_plain_numbers(job, source) &&
        type_kind(job->input.type) == KIND_FLOAT)
        code->closeness = (struct closeness){job->input.type, job->equality == UNIQD_NANS_EQUAL,
                                             job->rtol, job->atol};
    if (!job->predicate.text)
        condition.truth = single ? element_passes(code, job, a->whole)
                                 : elements_same(code, job, a->whole, b->whole);
    const struct program *program;
    TRY(code_finish(code, single ? condition.truth : EMIT(code, OP_NOT, false, condition.truth),
                    (uint32_t)element_size(a->array), single ? 0 : (uint32_t)element_size(b->array),
                    &program, err));
    *out = (struct predicate){.source = source, .program = program};
    return UNIQD_OK;
}

static uniqd_status lower_cached(const uniqd_job *job, enum source source, bool needs_program,
                                 struct predicate *out, uniqd_error *err) {
    struct lower_key cache_key;
    const bool is_cacheable = lower_key_of(job, source, &cache_key);
    cache_key.needs_program = needs_program;
    if (is_cacheable && lower_cache_get(&cache_key, out)) return UNIQD_OK;
    struct code code = {0};
    struct float_mode mode;
    float_mode_enter(&mode);
    const uniqd_status status = lower_with(&code, job, source, needs_program, out, err);
    float_mode_leave(&mode);
    code_free(&code);
    if (status == UNIQD_OK && is_cacheable) lower_cache_put(&cache_key, out);
    return status;
}

uniqd_status lower_job(const uniqd_job *job, enum source source, struct predicate *out,
                       uniqd_error *err) {
    if (has_plain_numbers(job, source) && !job->predicate.text &&
        is_plain_question(job, source, NULL) && !type_is_complex(job->input.type)) {
        *out = precompiled(job, source, job->input.type);
        return UNIQD_OK;
    }
    return lower_cached(job, source, false, out, err);
}

uniqd_status lower_to_program(const uniqd_job *job, enum source source, struct predicate *out,
                              uniqd_error *err) {
    return lower_cached(job, source, true, out, err);
}
