#include "proto/wire/codec.h"

#include <stdlib.h>
#include <string.h>

#include "proto/model/rules.h"
#include "proto/util/error.h"
#include "proto/wire/array_name.h"

/* The enums are converted by cast. */
#define SAME_NUMBER(wire, number) _Static_assert((int)(wire) == (int)(number), #wire);
#define SAME_STATUS(tag, number, name) SAME_NUMBER(UNIQD__STATUS__##tag, number)
#define SAME_TYPE(tag, number, ...) SAME_NUMBER(UNIQD__TYPE__##tag, number)
#define SAME_OPERATION(tag, number, name) SAME_NUMBER(UNIQD__OPERATION__##tag, number)
#define SAME_PLACE(tag, number, name) SAME_NUMBER(UNIQD__PLACE__##tag, number)
#define SAME_RESOURCE(tag, number, name) SAME_NUMBER(UNIQD__RESOURCE__##tag, number)
#define SAME_JOB_STATE(tag, number, name) SAME_NUMBER(UNIQD__JOB_STATE__##tag, number)
UNIQD_RESOURCES(SAME_RESOURCE)
UNIQD_JOB_STATES(SAME_JOB_STATE)
UNIQD_STATUSES(SAME_STATUS)
UNIQD_TYPES(SAME_TYPE)
UNIQD_COMPLEX_TYPES(SAME_TYPE)
UNIQD_OPERATIONS(SAME_OPERATION)
UNIQD_PLACES(SAME_PLACE)
SAME_NUMBER(UNIQD__COMPARISON__GE, UNIQD_GE)
SAME_NUMBER(UNIQD__EQUALITY__BITWISE, UNIQD_BITWISE)
SAME_NUMBER(UNIQD__SCALAR__KIND_REAL_VALUE, UNIQD_REAL)
SAME_NUMBER(UNIQD__TYPE__RECORD, UNIQD_RECORD)
SAME_NUMBER(UNIQD__TYPE__EACH, UNIQD_EACH)

/* The fields that have the same name and meaning in a struct and in its message. */
// clang-format off
#define JOB_NUMBERS(X)                                                                             \
    X(operation) X(equality) X(on) X(timeout_us) X(rtol) X(atol) X(min_length) X(row_length)       \
    X(unsorted) X(min_count) X(invert) X(bins) X(whole_rows)
// clang-format on
#define ARRAY_NUMBERS(X) X(type) X(length) X(handle) X(offset) X(stride)
#define FIELD_NUMBERS(X) X(type) X(offset) X(count)
// clang-format off
#define RESULT_NUMBERS(X)                                                                          \
    X(count) X(index) X(found) X(equal) X(ran_on) X(gpu) X(max_abs) X(max_rel) X(max_abs_index)    \
    X(max_rel_index) X(nans) X(finite) X(mean_abs) X(rmse) X(rel_l2) X(cosine) X(input_rms)        \
    X(other_rms) X(max_ulps)
// clang-format on
#define CONVERT(field) out->field = (__typeof__(out->field))in->field;

void record_encode(const uniqd_record *record, struct field_messages *fields,
                   Uniqd__Record *message) {
    *message = (Uniqd__Record)UNIQD__RECORD__INIT;
    message->size = record->size;
    if (!fields) return;
    message->n_fields = record->field_count;
    message->fields = fields->listed;
    for (unsigned i = 0; i < record->field_count; i++) {
        const uniqd_field *in = &record->fields[i];
        Uniqd__Field *out = fields->listed[i] = &fields->all[i];
        *out = (Uniqd__Field)UNIQD__FIELD__INIT;
        FIELD_NUMBERS(CONVERT)
        if (in->name) out->name = (char *)in->name;
    }
}

ProtobufCBinaryData text_encode(const char *text) {
    return (ProtobufCBinaryData){text ? strlen(text) : 0, (uint8_t *)text};
}

void reference_encode(const uniqd_reference *reference, Uniqd__Reference *out) {
    *out = (Uniqd__Reference)UNIQD__REFERENCE__INIT;
    out->name = text_encode(reference->name);
    out->member = text_encode(reference->member);
    out->form = reference->form;
    out->version = reference->version;
}

static Uniqd__Array *array_encode(const uniqd_array *in, enum role role, struct job_message *all) {
    Uniqd__Array *out = &all->arrays[role];
    *out = (Uniqd__Array)UNIQD__ARRAY__INIT;
    ARRAY_NUMBERS(CONVERT)
    if (in->named) {
        out->named = &all->references[role];
        reference_encode(in->named, out->named);
    }
    if (!in->record) return out;
    out->record = &all->records[role];
    /* Only what is compared needs its fields, and no job has both other and a set. */
    const bool is_compared = role <= ROLE_OTHER || role == ROLE_SET;
    record_encode(in->record, is_compared ? &all->fields[role != ROLE_INPUT] : NULL, out->record);
    return out;
}

/* Both sides hold the value in a union of 8-byte members, so any one member moves all its bits. */
static Uniqd__Scalar *scalar_encode(uniqd_scalar scalar, Uniqd__Scalar *out) {
    *out = (Uniqd__Scalar)UNIQD__SCALAR__INIT;
    out->kind_case = (Uniqd__Scalar__KindCase)scalar.kind;
    out->unsigned_value = scalar.as.u;
    return out;
}

static uniqd_scalar scalar_decode(const Uniqd__Scalar *message) {
    if (!message) return (uniqd_scalar){0};
    return (uniqd_scalar){.kind = (int)message->kind_case, .as.u = message->unsigned_value};
}

static Uniqd__Predicate *predicate_encode(const uniqd_predicate *in, struct job_message *all) {
    if (!in->comparison && !in->text) return NULL;
    Uniqd__Predicate *out = &all->predicate;
    *out = (Uniqd__Predicate)UNIQD__PREDICATE__INIT;
    CONVERT(comparison)
    if (in->comparison) out->value = scalar_encode(in->value, &all->value);
    out->text = text_encode(in->text);
    out->n_parameters = in->parameter_count;
    if (in->parameter_count) out->parameters = all->listed_parameters;
    for (unsigned i = 0; i < in->parameter_count; i++)
        out->parameters[i] = scalar_encode(in->parameters[i], &all->parameters[i]);
    return out;
}

void job_encode(const uniqd_job *job, struct job_message *out) {
    out->job = (Uniqd__Job)UNIQD__JOB__INIT;
#define ENCODE_NUMBER(field) out->job.field = (__typeof__(out->job.field))job->field;
    JOB_NUMBERS(ENCODE_NUMBER)
#define ENCODE_ARRAY(tag, field, extent)                                                           \
    if (job->field.type) out->job.field = array_encode(&job->field, ROLE_##tag, out);
    JOB_ROLES(ENCODE_ARRAY)
    out->job.predicate = predicate_encode(&job->predicate, out);
}

struct allocations {
    struct allocations *next;
    size_t total; /* the size of this part and of all after it */
    max_align_t bytes[];
};

void allocations_free(struct allocations *parts) {
    for (struct allocations *next; parts; parts = next) {
        next = parts->next;
        free(parts);
    }
}

size_t allocations_size(const struct allocations *parts) { return parts ? parts->total : 0; }

uniqd_status allocations_add(struct allocations **parts, size_t bytes, void **out,
                             uniqd_error *err) {
    struct allocations *part = calloc(1, sizeof *part + bytes);
    if (!part) return error_set(err, UNIQD_E_NOMEM, "no memory to decode a message");
    part->next = *parts;
    part->total = sizeof *part + bytes + allocations_size(*parts);
    *parts = part;
    *out = part->bytes;
    return UNIQD_OK;
}

uniqd_status record_decode(const Uniqd__Record *message, const uniqd_record **decoded,
                           struct allocations **parts, uniqd_error *err) {
    size_t bytes = sizeof(uniqd_record) + message->n_fields * sizeof(uniqd_field);
    for (size_t i = 0; i < message->n_fields; i++) bytes += strlen(message->fields[i]->name) + 1;
    void *memory;
    TRY(allocations_add(parts, bytes, &memory, err));
    uniqd_record *record = memory;
    uniqd_field *fields = (uniqd_field *)(record + 1);
    char *names = (char *)(fields + message->n_fields);
    for (size_t i = 0; i < message->n_fields; i++) {
        const Uniqd__Field *in = message->fields[i];
        uniqd_field *out = &fields[i];
        FIELD_NUMBERS(CONVERT)
        out->name = names;
        names = stpcpy(names, in->name) + 1;
    }
    *record = (uniqd_record){message->size, (uint32_t)message->n_fields, fields};
    *decoded = record;
    return UNIQD_OK;
}

uniqd_status text_decode(ProtobufCBinaryData bytes, const char *what, const char **out,
                         struct allocations **parts, uniqd_error *err) {
    void *text;
    TRY(allocations_add(parts, bytes.len + 1, &text, err));
    if (bytes.len) memcpy(text, bytes.data, bytes.len);
    *out = text;
    if (strlen(text) == bytes.len) return UNIQD_OK;
    return error_set(err, UNIQD_E_INVALID, "%s has a NUL at byte %zu", what, strlen(text));
}

uniqd_status reference_decode(const Uniqd__Reference *message, const uniqd_reference **out,
                              struct allocations **parts, uniqd_error *err) {
    struct name name;
    TRY(name_parse(message->name, &name, err));
    TRY(member_name_check(message->member, err));
    void *memory;
    TRY(allocations_add(parts, sizeof **out, &memory, err));
    uniqd_reference *reference = memory;
    *reference = (uniqd_reference){.form = message->form, .version = message->version};
    *out = reference;
    TRY(text_decode(message->name, "the name", &reference->name, parts, err));
    return text_decode(message->member, "the member's name", &reference->member, parts, err);
}

uniqd_status array_decode(const Uniqd__Array *in, enum role role, uniqd_array *out,
                          struct allocations **parts, uniqd_error *err) {
    if (!in->type) return error_set(err, UNIQD_E_INVALID, "%s has no type", role_name(role));
    ARRAY_NUMBERS(CONVERT)
    if (in->named) TRY(reference_decode(in->named, &out->named, parts, err));
    return in->record ? record_decode(in->record, &out->record, parts, err) : UNIQD_OK;
}

static uniqd_status predicate_decode(const Uniqd__Predicate *in, uniqd_predicate *out,
                                     struct allocations **parts, uniqd_error *err) {
    CONVERT(comparison)
    out->value = scalar_decode(in->value);
    if (!in->text.len && !in->n_parameters) return UNIQD_OK;
    void *memory;
    TRY(allocations_add(parts, in->n_parameters * sizeof(uniqd_scalar), &memory, err));
    uniqd_scalar *parameters = memory;
    for (size_t i = 0; i < in->n_parameters; i++) parameters[i] = scalar_decode(in->parameters[i]);
    out->parameters = parameters;
    out->parameter_count = (uint32_t)in->n_parameters;
    if (!in->text.len) return UNIQD_OK;
    return text_decode(in->text, "the expression", &out->text, parts, err);
}

uniqd_status job_decode(const Uniqd__Job *message, uniqd_job *out, struct allocations **parts,
                        uniqd_error *err) {
    const Uniqd__Job *in = message;
    *out = (uniqd_job){.size = sizeof *out};
    JOB_NUMBERS(CONVERT)
#define DECODE_ARRAY(tag, field, extent)                                                           \
    if (in->field) TRY(array_decode(in->field, ROLE_##tag, &out->field, parts, err));
    JOB_ROLES(DECODE_ARRAY)
    if (in->predicate) TRY(predicate_decode(in->predicate, &out->predicate, parts, err));
    return job_validate(out, err);
}

void result_encode(const uniqd_result *result, Uniqd__Result *out) {
    const uniqd_result *in = result;
    *out = (Uniqd__Result)UNIQD__RESULT__INIT;
    RESULT_NUMBERS(CONVERT)
}

uniqd_result result_decode(const Uniqd__Result *message) {
    const Uniqd__Result *in = message;
    uniqd_result result = {0}, *out = &result;
    RESULT_NUMBERS(CONVERT)
    return result;
}
