#include "kernels/expr/lower.h"

#include <math.h>

#include "kernels/backend/float_mode.h"
#include "kernels/expr/sema.h"
#include "proto/model/names.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

struct predicate lower_predicate(uniqd_type type, uniqd_predicate predicate,
                                 uniqd_equality equality) {
    if (!predicate.comparison) return arc_test(type, arc_passing(type, UNIQD_NE, 0, false));
    return arc_test(type, arc_passing(type, predicate.comparison, exact_value(predicate.value),
                                      equality == UNIQD_NANS_EQUAL));
}

struct predicate lower_difference(enum source source, uniqd_type type, uniqd_equality equality) {
    struct predicate predicate = {.source = source, .width = (unsigned)type_size(type)};
    if (equality == UNIQD_BITWISE) return predicate;
    if (type == UNIQD_BOOL) predicate.difference.kind = DIFFERENT_TRUTH;
    if (type_kind(type) == KIND_FLOAT)
        predicate.difference = (struct difference){.kind = DIFFERENT_FLOAT,
                                                   .infinity = infinity_of(type),
                                                   .nans_equal = equality == UNIQD_NANS_EQUAL};
    return predicate;
}

/* By its bits, since the caller's thread may read a subnormal as 0. */
static bool is_zero(double number) { return !(known_f64(number).bits << 1); }

static bool has_tolerance(const uniqd_job *job) {
    return !is_zero(job->rtol) || !is_zero(job->atol);
}

/* For elements whose size is a power of two. */
static bool is_aligned(const uniqd_array *array) {
    return !(((uintptr_t)array->data + array->offset) & (element_size(array) - 1));
}

/* The type of which both elements are one packed row, for this equality, if there is one. */
static uniqd_type part_type(const struct subject *a, const struct subject *b,
                            uniqd_equality equality) {
    static const uniqd_type by_size[] = {
        [1] = UNIQD_U8, [2] = UNIQD_U16, [4] = UNIQD_U32, [8] = UNIQD_U64};
    const size_t size = element_size(a->array);
    if (!array_is_packed(a->array) || !array_is_packed(b->array)) return UNIQD_NO_TYPE;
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
    return a->whole.count * type_size(type) == size ? type : UNIQD_NO_TYPE;
}

/* Whether a precompiled test can read each element as one number of that type. */
static bool is_one_part(const uniqd_array *array, uniqd_type type) {
    return !array->record || (element_size(array) == type_size(type) && is_aligned(array));
}

static struct by_parts by_parts_of(const uniqd_job *job, uniqd_type type) {
    const size_t count = element_size(&job->input) / type_size(type);
    if (count > MAX_PARTS) return (struct by_parts){0};
    return (struct by_parts){(unsigned)count, lower_difference(SOURCE_PAIR, type, job->equality)};
}

/* What the job asks, short of an expression or a tolerance. */
static struct predicate precompiled(const uniqd_job *job, enum source source, uniqd_type type) {
    return source == SOURCE_ELEMENT ? lower_predicate(type, job->predicate, job->equality)
                                    : lower_difference(source, type, job->equality);
}

static struct operand element_passes(struct code *code, const uniqd_job *job, struct group x) {
    const uniqd_comparison comparison = job->predicate.comparison;
    if (!comparison) return group_truth(code, x);
    const struct value value = member_value(code, x.side, *x.members);
    if (job->equality != UNIQD_NANS_EQUAL || !isnan(exact_value(job->predicate.value)))
        return compare(code, comparison, value, literal_value(job->predicate.value));
    const struct operand nan = classify(code, OP_IS_NAN, value);
    return comparison == UNIQD_EQ ? nan : EMIT(code, OP_NOT, false, nan);
}

static struct operand elements_same(struct code *code, const uniqd_job *job, struct group a,
                                    struct group b) {
    if (!has_tolerance(job)) return groups_same(code, a, b, job->equality, NULL);
    const struct tolerance tolerance = tolerance_of(code, job->rtol, job->atol);
    return groups_same(code, a, b, job->equality, &tolerance);
}

static struct subject subject_of(const uniqd_array *array, enum side side, struct member *members) {
    return (struct subject){array, {side, members, array_members(array, members)}};
}

static uniqd_status lower_with(struct code *code, const uniqd_job *job, enum source source,
                               struct predicate *out, uniqd_error *err) {
    const bool single = source == SOURCE_ELEMENT;
    struct member members[2][UNIQD_MAX_RECORD_BYTES];
    struct subject subjects[2] = {0};
    subjects[SIDE_A] = subject_of(&job->input, SIDE_A, members[SIDE_A]);
    if (!single)
        subjects[SIDE_B] =
            subject_of(source == SOURCE_PAIR ? &job->other : &job->input, SIDE_B, members[SIDE_B]);
    const struct subject *a = &subjects[SIDE_A], *b = single ? a : &subjects[SIDE_B];
    struct meaning meaning = {0};
    if (job->predicate.text) TRY(check_expression(code, &job->predicate, subjects, &meaning, err));

    const bool plain = job->predicate.text ? meaning.form != ANYTHING : !has_tolerance(job);
    const uniqd_type type = plain ? part_type(a, b, job->equality) : UNIQD_NO_TYPE;
    if (type && is_one_part(a->array, type) && is_one_part(b->array, type)) {
        *out =
            meaning.form == X_IN_ARC ? arc_test(type, meaning.arc) : precompiled(job, source, type);
        return UNIQD_OK;
    }

    if (type && !single) code->by_parts = by_parts_of(job, type);
    if (!job->predicate.text)
        meaning.truth = single ? element_passes(code, job, a->whole)
                               : elements_same(code, job, a->whole, b->whole);
    const struct program *program;
    TRY(code_finish(code, single ? meaning.truth : EMIT(code, OP_NOT, false, meaning.truth),
                    (uint32_t)element_size(a->array), single ? 0 : (uint32_t)element_size(b->array),
                    &program, err));
    *out = (struct predicate){.source = source, .program = program};
    return UNIQD_OK;
}

/* Reading `x > 7` takes as long as all the rest of a small job, and loops repeat it. So each thread
 * notes the latest short texts that came to a precompiled test, with all else that it rests on. */
struct known_text {
    struct wording {
        uint8_t type, equality;
        char text[46];
    } wording;
    struct predicate predicate;
};

static _Thread_local struct {
    struct known_text all[4];
    unsigned oldest;
} known_texts;

static bool find_wording(const uniqd_job *job, enum source source, struct wording *out) {
    const char *text = job->predicate.text;
    if (!text || source != SOURCE_ELEMENT || job->predicate.parameter_count) return false;
    const size_t length = strlen(text);
    if (length > sizeof out->text || job->input.record || !array_is_packed(&job->input))
        return false;
    *out = (struct wording){.type = (uint8_t)job->input.type, .equality = (uint8_t)job->equality};
    memcpy(out->text, text, length);
    return true;
}

/* The commonest case, which needs no look at members. */
static bool has_plain_numbers(const uniqd_job *job, enum source source) {
    const uniqd_array *a = &job->input, *b = source == SOURCE_PAIR ? &job->other : a;
    return !a->record && a->type == b->type && array_is_packed(a) && array_is_packed(b);
}

uniqd_status lower_job(const uniqd_job *job, enum source source, struct predicate *out,
                       uniqd_error *err) {
    if (!job->predicate.text && !has_tolerance(job) && has_plain_numbers(job, source)) {
        *out = precompiled(job, source, job->input.type);
        return UNIQD_OK;
    }
    struct wording wording;
    const bool may_be_known = find_wording(job, source, &wording);
    for (size_t i = 0; may_be_known && i < COUNT_OF(known_texts.all); i++) {
        if (memcmp(&known_texts.all[i].wording, &wording, sizeof wording) != 0) continue;
        *out = known_texts.all[i].predicate;
        return UNIQD_OK;
    }
    struct code code = {0};
    struct float_mode mode;
    float_mode_enter(&mode);
    const uniqd_status status = lower_with(&code, job, source, out, err);
    float_mode_leave(&mode);
    code_free(&code);
    if (status == UNIQD_OK && may_be_known && !out->program)
        known_texts.all[known_texts.oldest++ % COUNT_OF(known_texts.all)] =
            (struct known_text){wording, *out};
    return status;
}
