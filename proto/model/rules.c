#include "proto/model/rules.h"

#include <inttypes.h>
#include <math.h>
#include <string.h>

#include "proto/model/children.h"
#include "proto/model/names.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

enum {
    NUMBERS = (PER_ROW_ROLES & ~ROLE_BIT(ROW_EQUAL)) | ROLE_BIT(COUNTS) | ROLE_BIT(INDICES) |
              ROLE_BIT(INVERSE),
};

#define REFUSE(...) return error_set(err, UNIQD_E_INVALID, __VA_ARGS__)

static const char *name_of(const uniqd_job *job) { return operation_name(job->operation); }

static const char *first_of(unsigned roles) { return role_name((enum role)__builtin_ctz(roles)); }

static const char *article_for(const char *noun) { return strchr("aeiou", *noun) ? "an" : "a"; }

static uniqd_status validate_roles(const uniqd_job *job, unsigned present, uniqd_error *err) {
    const unsigned needed = ROLE_BIT(INPUT) | operation_of(job)->needs;
    const unsigned unwanted = present & ~needed & ~operation_of(job)->takes;
    if (needed & ~present) {
        const char *missing = first_of(needed & ~present);
        REFUSE("%s needs %s %s array", name_of(job), article_for(missing), missing);
    }
    if (unwanted) REFUSE("%s takes no %s array", name_of(job), first_of(unwanted));
    if ((present & CARRY_ROLES) && (~present & CARRY_ROLES))
        REFUSE("%s needs a %s array", first_of(present & CARRY_ROLES),
               first_of(~present & CARRY_ROLES));
    if (present & PER_ROW_ROLES && !job_has_rows(job))
        REFUSE("%s needs rows: give row_length or offsets", first_of(present & PER_ROW_ROLES));
    if (operation_of(job)->selects && !(present & WRITTEN_ROLES))
        REFUSE("%s needs an output array", name_of(job));
    FOR_EACH_ROLE_IN (role, present) TRY(role_validate(job, role, err));
    return UNIQD_OK;
}

static uniqd_status validate_number_type(const uniqd_job *job, enum role role, uniqd_error *err) {
    const uniqd_type type = job_array(job, role)->type;
    if (!type_is_index(type))
        REFUSE("%s must be i32, u32, i64 or u64, not %s", role_name(role), type_name(type));
    const bool is_offset = role == ROLE_OUTPUT_OFFSETS || role == ROLE_OFFSETS;
    const bool is_of_rows = job->whole_rows && !is_offset;
    uint64_t largest = job->row_length && !is_offset ? job->row_length : job->input.length;
    if (is_of_rows) largest = job_row_count(job);
    if (type_size(type) == 4 && largest > (type == UNIQD_I32 ? INT32_MAX : UINT32_MAX))
        REFUSE("%s is %s, too narrow for %" PRIu64 " %s; use i64", role_name(role), type_name(type),
               largest, is_of_rows ? "rows" : "elements");
    return UNIQD_OK;
}

static bool has_text_or_flags(const uniqd_array *array) {
    return array_has_text(array) || array_has_flags(array);
}

static uniqd_status validate_copy_of(const uniqd_job *job, enum role role, enum role source,
                                     uniqd_error *err) {
    const uniqd_array *to = job_array(job, role), *from = job_array(job, source);
    if (array_has_text(from) && job->operation != UNIQD_OP_COPY)
        REFUSE("%s has text, which %s cannot write to %s; ask for indices instead",
               role_name(source), name_of(job), role_name(role));
    if ((has_text_or_flags(from) || has_text_or_flags(to)) &&
        !have_same_fields(from->record, to->record))
        REFUSE("%s has text or missing values, so %s must be a zip of the same fields",
               role_name(has_text_or_flags(from) ? source : role),
               role_name(has_text_or_flags(from) ? role : source));
    if (to->type != from->type)
        REFUSE("%s needs one type, but %s is %s and %s is %s", name_of(job), role_name(source),
               type_name(from->type), role_name(role), type_name(to->type));
    if (element_size(to) != element_size(from))
        REFUSE("%s has records of %zu bytes, but %s has records of %zu", role_name(source),
               element_size(from), role_name(role), element_size(to));
    return UNIQD_OK;
}

static uniqd_status validate_output(const uniqd_job *job, enum role role, uniqd_error *err) {
    const uniqd_array *array = job_array(job, role);
    if (array->named)
        REFUSE("%s is a named array, which is read-only; put replaces one", role_name(role));
    if (!array_is_packed(array)) REFUSE("%s has a stride, but outputs are packed", role_name(role));
    for (uint32_t i = 0; i < array_child_count(array); i++) {
        if (array->children[i].type == UNIQD_BITS)
            REFUSE("%s is bits, which cannot be written; give bool", child_name(role, i).text);
        if (array->children[i].named || !array_is_packed(&array->children[i]))
            REFUSE("%s is %s, but outputs are packed and writable", child_name(role, i).text,
                   array->children[i].named ? "a named array" : "strided");
    }
    if (array->length < job_min_capacity(job, role))
        REFUSE("%s has room for %" PRIu64 " elements, but %s writes %" PRIu64, role_name(role),
               array->length, name_of(job), job_min_capacity(job, role));
    if (1U << role & NUMBERS) return validate_number_type(job, role, err);
    if (role == ROLE_RESULTS && (element_size(array) != sizeof(uniqd_result) || array->children))
        REFUSE("results must be records of %zu bytes; see uniqd_view_results()",
               sizeof(uniqd_result));
    if (role == ROLE_RESULTS) return UNIQD_OK;
    if (role == ROLE_OUTPUT) return validate_copy_of(job, role, ROLE_INPUT, err);
    if (role == ROLE_CARRIED) return validate_copy_of(job, role, ROLE_CARRY, err);
    if (array->type != UNIQD_BOOL)
        REFUSE("%s must be bool, not %s", role_name(role), type_name(array->type));
    return UNIQD_OK;
}

static uniqd_status validate_whole_rows(const uniqd_job *job, uniqd_error *err) {
    if (!operation_of(job)->may_sort) REFUSE("%s takes no whole_rows option", name_of(job));
    if (!job_has_rows(job)) REFUSE("whole_rows needs rows: give row_length or offsets");
    if (job_array(job, ROLE_ROW_COUNTS))
        REFUSE("whole_rows takes no row_counts array, since a row is one value");
    return UNIQD_OK;
}

static uniqd_status validate_rows(const uniqd_job *job, uniqd_error *err) {
    if (job->whole_rows) TRY(validate_whole_rows(job, err));
    if (job->row_length && !(operation_of(job)->takes & ROLE_BIT(OFFSETS)))
        REFUSE("%s takes no rows", name_of(job));
    if (job->row_length && job->input.length % job->row_length)
        REFUSE("%" PRIu64 " elements are no whole number of rows of %" PRIu64, job->input.length,
               job->row_length);
    if (!job_array(job, ROLE_OFFSETS)) return UNIQD_OK;
    if (job->row_length) REFUSE("give row_length or offsets, not both");
    if (!job->offsets.length) REFUSE("offsets is empty, but needs one more element than the rows");
    return validate_number_type(job, ROLE_OFFSETS, err);
}

static uniqd_status validate_length(const uniqd_job *job, enum role role, uniqd_error *err) {
    const uniqd_array *array = job_array(job, role);
    if (array && array->length != job->input.length)
        REFUSE("%s%s needs one length, but input has %" PRIu64 " elements and %s has %" PRIu64,
               name_of(job), job_has_rows(job) ? " by rows" : "", job->input.length,
               role_name(role), array->length);
    return UNIQD_OK;
}

/* Text compares with text, and a time with its own type or with a plain count of its unit. */
static bool accepts(struct member own, struct member other) {
    if (own.type == other.type || (own.type != UNIQD_TEXT && !type_is_time(own.type))) return true;
    return own.type != UNIQD_TEXT && other.type != UNIQD_TEXT && other.type != UNIQD_BOOL &&
           !type_has_nan(other.type) && !other.flag;
}

/* For an array whose elements are compared with input's, number by number. */
static uniqd_status validate_members(const uniqd_job *job, enum role role, uniqd_error *err) {
    const uniqd_array *other = job_array(job, role);
    if (!job->input.record && job->input.type == other->type) return UNIQD_OK;
    struct member a[UNIQD_MAX_RECORD_BYTES], b[UNIQD_MAX_RECORD_BYTES];
    const unsigned count = array_members(&job->input, a), others = array_members(other, b);
    if (count != others)
        REFUSE("an element of input has %u values, but one of %s has %u", count, role_name(role),
               others);
    for (unsigned i = 0; i < count; i++) {
        if (a[i].type != b[i].type && job->equality == UNIQD_BITWISE)
            REFUSE("the bitwise option needs one type, but input has %s and %s has %s",
                   type_name(a[i].type), role_name(role), type_name(b[i].type));
        if (!accepts(a[i], b[i]) || !accepts(b[i], a[i]))
            REFUSE("input has %s%s where %s has %s%s, and those cannot be compared",
                   a[i].flag ? "nullable " : "", type_name(a[i].type), role_name(role),
                   b[i].flag ? "nullable " : "", type_name(b[i].type));
    }
    return UNIQD_OK;
}

static uniqd_status validate_pair(const uniqd_job *job, uniqd_error *err) {
    const bool is_elementwise = operation_of(job)->sink == SINK_ERRORS;
    if (job_has_rows(job) || is_elementwise) TRY(validate_length(job, ROLE_OTHER, err));
    return job->predicate.text && !is_elementwise ? UNIQD_OK
                                                  : validate_members(job, ROLE_OTHER, err);
}

static uniqd_status validate_set(const uniqd_job *job, uniqd_error *err) {
    if (!job_array(job, ROLE_SET)) REFUSE("invert needs a set");
    if (job->predicate.comparison || job->predicate.text)
        REFUSE("give a set or a predicate, not both");
    if (job->set.length > MAX_HASHED_KEYS)
        return error_set(err, UNIQD_E_LIMIT,
                         "the set has %" PRIu64 " elements, past the limit of 2^31",
                         job->set.length);
    return validate_members(job, ROLE_SET, err);
}

static uniqd_status validate_add(const uniqd_job *job, uniqd_error *err) {
    if (job->invert || job->equality)
        REFUSE("add takes no %s option", job->invert ? "invert" : "NaN or bitwise");
    if (has_text_or_flags(&job->input))
        REFUSE("a set that grows cannot hold %s; distinct and isin take a zip that has %s",
               array_has_text(&job->input) ? "text" : "missing values",
               array_has_text(&job->input) ? "it" : "them");
    if (job->input.length <= MAX_HASHED_KEYS) return UNIQD_OK;
    return error_set(err, UNIQD_E_LIMIT, "add has %" PRIu64 " elements, past the limit of 2^31",
                     job->input.length);
}

uniqd_status job_check_bins(const uniqd_job *job, uint64_t bins, uniqd_error *err) {
    const uint64_t rows = MAX(job_row_count(job), 1);
    if (bins <= MAX_BINCOUNT_BINS / rows) return UNIQD_OK;
    return error_set(err, UNIQD_E_LIMIT,
                     "%" PRIu64 " x %" PRIu64 " bins are past bincount's limit of 2^26", rows,
                     bins);
}

static uniqd_status validate_bincount(const uniqd_job *job, uniqd_error *err) {
    if (job->input.record || type_has_nan(job->input.type))
        REFUSE("bincount takes integers, but input is %s",
               array_has_flags(&job->input) ? "nullable" : type_name(job->input.type));
    if (type_size(job->counts.type) != sizeof(uint64_t))
        REFUSE("bincount's counts must be i64 or u64, not %s", type_name(job->counts.type));
    if (job->bins && job->min_length) REFUSE("give a number of bins or a minimum, not both");
    return job_check_bins(job, MAX(job->bins, job->min_length), err);
}

static bool is_number(uniqd_scalar scalar) {
    return scalar.kind >= UNIQD_SIGNED && scalar.kind <= UNIQD_REAL;
}

static uniqd_status validate_comparison(const uniqd_job *job, uniqd_error *err) {
    const uniqd_predicate *predicate = &job->predicate;
    if (operation_of(job)->source != SOURCE_ELEMENT || operation_of(job)->lacks_predicate)
        REFUSE("%s takes no comparison with a value", name_of(job));
    if (predicate->text) REFUSE("the predicate has both a comparison and an expression");
    if (predicate->comparison < UNIQD_EQ || predicate->comparison > UNIQD_GE)
        REFUSE("the predicate has the unknown comparison %d", predicate->comparison);
    if (!is_number(predicate->value)) REFUSE("the predicate has no value to compare with");
    const uniqd_type type = array_value_type(&job->input);
    if (type == UNIQD_RECORD)
        REFUSE("a record cannot be compared with a number; use an expression such as x[0] == 1");
    const bool seeks_missing = predicate->value.kind == UNIQD_REAL &&
                               isnan(predicate->value.as.f) && predicate->comparison <= UNIQD_NE;
    if (type == UNIQD_TEXT && !seeks_missing)
        REFUSE("text cannot be compared with a number; use an expression such as x == 'a'");
    if (type_is_complex(type) && predicate->comparison > UNIQD_NE)
        REFUSE("complex numbers have no order, so %s takes only == and !=; use an expression "
               "such as abs(x) > 1 or x.real > 1",
               type_name(type));
    return UNIQD_OK;
}

static uniqd_status validate_expression(const uniqd_job *job, uniqd_error *err) {
    const uniqd_predicate *predicate = &job->predicate;
    if (!predicate->text) REFUSE("the predicate has parameters, but no expression");
    if (operation_of(job)->lacks_predicate) REFUSE("%s takes no expression", name_of(job));
    if (!*predicate->text) REFUSE("the expression is empty");
    if (strnlen(predicate->text, UNIQD_MAX_TEXT + 1) > UNIQD_MAX_TEXT)
        return error_set(err, UNIQD_E_LIMIT, "the expression is past the limit of %d bytes",
                         UNIQD_MAX_TEXT);
    if (predicate->parameter_count > UNIQD_MAX_PARAMETERS)
        return error_set(err, UNIQD_E_LIMIT, "%u parameters are past the limit of %d",
                         predicate->parameter_count, UNIQD_MAX_PARAMETERS);
    for (unsigned i = 0; i < predicate->parameter_count; i++)
        if (!predicate->parameters || !is_number(predicate->parameters[i]))
            REFUSE("parameter $%u has no value", i);
    return UNIQD_OK;
}

static uniqd_status validate_equality(const uniqd_job *job, uniqd_error *err) {
    if ((unsigned)job->equality > UNIQD_BITWISE) REFUSE("unknown equality %d", job->equality);
    if (job->predicate.text)
        REFUSE("an expression decides by itself, so it takes no NaN or bitwise option; isnan() "
               "tests for NaN");
    if (operation_of(job)->source != SOURCE_ELEMENT || operation_of(job)->may_sort ||
        job_array(job, ROLE_SET))
        return UNIQD_OK;
    if (job->equality == UNIQD_BITWISE) REFUSE("%s does not take the bitwise option", name_of(job));
    if (job->predicate.comparison != UNIQD_EQ && job->predicate.comparison != UNIQD_NE)
        REFUSE("%s takes a NaN option only when it compares with == or !=", name_of(job));
    return UNIQD_OK;
}

static uniqd_status validate_tolerance(const uniqd_job *job, uniqd_error *err) {
    if (operation_of(job)->source != SOURCE_PAIR) REFUSE("%s takes no tolerance", name_of(job));
    if (!isfinite(job->rtol) || !isfinite(job->atol) || job->rtol < 0 || job->atol < 0)
        REFUSE("rtol and atol must be finite and not negative, but are %g and %g", job->rtol,
               job->atol);
    if (job->predicate.text) REFUSE("give a tolerance or an expression, not both");
    if (job->equality == UNIQD_BITWISE) REFUSE("a tolerance contradicts the bitwise option");
    return UNIQD_OK;
}

static uniqd_status validate_options(const uniqd_job *job, uniqd_error *err) {
    const uniqd_predicate *predicate = &job->predicate;
    if (job_array(job, ROLE_SET) || job->invert) TRY(validate_set(job, err));
    if (job->operation == UNIQD_OP_ADD) TRY(validate_add(job, err));
    if (predicate->comparison || predicate->value.kind) TRY(validate_comparison(job, err));
    if (predicate->text || predicate->parameter_count) TRY(validate_expression(job, err));
    if (job->equality) TRY(validate_equality(job, err));
    if (job->rtol != 0 || job->atol != 0) TRY(validate_tolerance(job, err));
    if (job->operation == UNIQD_OP_BINCOUNT) TRY(validate_bincount(job, err));
    else if (job->bins) REFUSE("%s takes no bins", name_of(job));
    else if (job->min_length && !operation_of(job)->has_runs)
        REFUSE("%s takes no minimum run length", name_of(job));
    if ((job->unsorted || job->min_count) && !operation_of(job)->may_sort)
        REFUSE("%s takes no %s", name_of(job), job->unsorted ? "unsorted option" : "minimum count");
    return UNIQD_OK;
}

/* Whether the job on one pair of arrays is valid if it is on the pair before. */
static bool is_like_previous(const uniqd_job *job, uint32_t index) {
    const uniqd_array *a = job->input.children + index;
    const uniqd_array *b = job->other.type ? job->other.children + index : a;
    return index && a->type == a[-1].type && b->type == b[-1].type && !a->record && !b->record &&
           a->length == b->length;
}

// NOLINTNEXTLINE(misc-no-recursion): a child has no children
static uniqd_status validate_each(const uniqd_job *job, unsigned present, uniqd_error *err) {
    const struct operation_facts *facts = operation_of(job);
    const unsigned needed = ROLE_BIT(INPUT) | facts->needs;
    if (facts->lacks_predicate || facts->source == SOURCE_NEIGHBOURS || facts->selects)
        REFUSE("%s takes one array; count, find, equal, mismatch and diff take many", name_of(job));
    if (present & ~needed & ~ROLE_BIT(RESULTS))
        REFUSE("a job over many arrays takes no %s array",
               first_of(present & ~needed & ~ROLE_BIT(RESULTS)));
    if (job->row_length || job->whole_rows) REFUSE("a job over many arrays takes no rows");
    if (!job_is_each(job) || (needed & ROLE_BIT(OTHER) && job->other.type != UNIQD_EACH))
        REFUSE("%s over many arrays needs uniqd_each() on both sides", name_of(job));
    FOR_EACH_ROLE_IN (role, present) TRY(role_validate(job, role, err));
    TRY(validate_length(job, ROLE_OTHER, err));
    if (present & ROLE_BIT(RESULTS)) TRY(validate_output(job, ROLE_RESULTS, err));
    for (uint32_t i = 0; i < job->input.length; i++) {
        if (is_like_previous(job, i)) continue;
        const uniqd_job one = job_for_child(job, i);
        TRY(blame_child(job_validate(&one, err), i, err));
    }
    return UNIQD_OK;
}

// NOLINTNEXTLINE(misc-no-recursion): a child has no children
uniqd_status job_validate(const uniqd_job *job, uniqd_error *err) {
    if (!operation_name(job->operation)) REFUSE("unknown operation %d", job->operation);
    if (!place_name(job->on)) REFUSE("unknown place %d", job->on);
    const unsigned present = job_roles(job);
    if (job_is_each(job) || job->other.type == UNIQD_EACH) return validate_each(job, present, err);
    TRY(validate_roles(job, present, err));
    TRY(validate_rows(job, err));
    FOR_EACH_ROLE_IN (role, present & WRITTEN_ROLES) TRY(validate_output(job, role, err));
    TRY(validate_length(job, ROLE_CARRY, err));
    TRY(validate_options(job, err));
    return operation_of(job)->source == SOURCE_PAIR ? validate_pair(job, err) : UNIQD_OK;
}
