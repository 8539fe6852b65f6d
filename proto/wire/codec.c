#include "proto/wire/codec.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "proto/model/children.h"
#include "proto/util/error.h"
#include "proto/wire/array_name.h"
#include "proto/wire/frame.h"

/* The enums are converted by cast. */
#define SAME_NUMBER(wire, number) _Static_assert((int)(wire) == (int)(number), #wire);
#define SAME_STATUS(tag, number, name) SAME_NUMBER(UNIQD__STATUS__##tag, number)
#define SAME_TYPE(tag, number, ...) SAME_NUMBER(UNIQD__TYPE__##tag, number)
#define SAME_OPERATION(tag, number, name) SAME_NUMBER(UNIQD__OPERATION__##tag, number)
#define SAME_PLACE(tag, number, name) SAME_NUMBER(UNIQD__PLACE__##tag, number)
#define SAME_RESOURCE(tag, number, name) SAME_NUMBER(UNIQD__RESOURCE__##tag, number)
#define SAME_JOB_STATE(tag, number, name) SAME_NUMBER(UNIQD__JOB_STATE__##tag, number)
#define SAME_TIME_BASE(tag, number, name) SAME_NUMBER(UNIQD__TIME_BASE__##tag, number)
UNIQD_TIME_BASES(SAME_TIME_BASE)
UNIQD_RESOURCES(SAME_RESOURCE)
UNIQD_JOB_STATES(SAME_JOB_STATE)
UNIQD_STATUSES(SAME_STATUS)
UNIQD_TYPES(SAME_TYPE)
UNIQD_COMPLEX_TYPES(SAME_TYPE)
UNIQD_TIME_TYPES(SAME_TYPE)
UNIQD_COLUMN_TYPES(SAME_TYPE)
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

/* listed and all each have space for the record's fields. */
static void fields_encode(const uniqd_record *record, bool has_names, Uniqd__Field **listed,
                          Uniqd__Field *all, Uniqd__Record *message) {
    message->n_fields = record->field_count;
    message->fields = listed;
    for (unsigned i = 0; i < record->field_count; i++) {
        const uniqd_field *in = &record->fields[i];
        Uniqd__Field *out = listed[i] = &all[i];
        *out = (Uniqd__Field)UNIQD__FIELD__INIT;
        FIELD_NUMBERS(CONVERT)
        if (has_names && in->name) out->name = (char *)in->name;
    }
}

void record_encode(const uniqd_record *record, struct field_messages *fields,
                   Uniqd__Record *message) {
    *message = (Uniqd__Record)UNIQD__RECORD__INIT;
    message->size = record->size;
    if (fields) fields_encode(record, true, fields->listed, fields->all, message);
}

static uniqd_status allocate_fields(const uniqd_record *record, bool has_names,
                                    Uniqd__Record *message, struct allocations **parts,
                                    uniqd_error *err) {
    const size_t count = record->field_count;
    void *memory;
    TRY(allocations_add(parts, count * (sizeof(Uniqd__Field) + sizeof(void *)), &memory, err));
    Uniqd__Field *all = memory;
    fields_encode(record, has_names, (Uniqd__Field **)(all + count), all, message);
    return UNIQD_OK;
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

/* Its record has no fields yet. */
static Uniqd__Array *array_encode(const uniqd_array *in, struct array_message *all) {
    Uniqd__Array *out = &all->array;
    *out = (Uniqd__Array)UNIQD__ARRAY__INIT;
    ARRAY_NUMBERS(CONVERT)
    out->is_zip = array_is_zip(in);
    if (in->named) reference_encode(in->named, out->named = &all->reference);
    if (in->record) record_encode(in->record, NULL, out->record = &all->record);
    return out;
}

static uniqd_status role_encode(const uniqd_array *in, enum role role, struct job_message *all,
                                Uniqd__Array **out, uniqd_error *err) {
    *out = array_encode(in, &all->arrays[role]);
    if (!in->record) return UNIQD_OK;
    /* Only what is compared or zipped needs its fields, and no job has both other and a set. */
    if (role <= ROLE_OTHER || role == ROLE_SET)
        record_encode(in->record, &all->fields[role != ROLE_INPUT], (*out)->record);
    else if (in->children)
        return allocate_fields(in->record, false, (*out)->record, &all->parts, err);
    return UNIQD_OK;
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

uniqd_status job_encode(const uniqd_job *job, struct job_message *out, uniqd_error *err) {
    out->parts = NULL;
    out->job = (Uniqd__Job)UNIQD__JOB__INIT;
#define ENCODE_NUMBER(field) out->job.field = (__typeof__(out->job.field))job->field;
    JOB_NUMBERS(ENCODE_NUMBER)
#define ENCODE_ARRAY(tag, field, extent)                                                           \
    if (job->field.type) TRY(role_encode(&job->field, ROLE_##tag, out, &out->job.field, err));
    JOB_ROLES(ENCODE_ARRAY)
    out->job.predicate = predicate_encode(&job->predicate, out);
    return UNIQD_OK;
}

uniqd_status children_encode(const uniqd_job *job, uint32_t first, Uniqd__Children *out,
                             struct allocations **parts, uniqd_error *err) {
    enum { TAG_AND_LENGTH_BYTES = 4 };
    const size_t most = MIN(job_children_before(job, ROLE_COUNT) - first, MAX_CHILDREN_IN_MESSAGE);
    void *memory;
    TRY(allocations_add(parts, most * (sizeof(struct array_message) + sizeof(void *)), &memory,
                        err));
    struct array_message *all = memory;
    *out = (Uniqd__Children)UNIQD__CHILDREN__INIT;
    out->arrays = (Uniqd__Array **)(all + most);
    size_t bytes = 0;
    FOR_EACH_ROLE_IN (role, job_roles(job)) {
        const uniqd_array *parent = job_array(job, role);
        const uint32_t count = array_child_count(parent);
        for (uint32_t i = first; i < count && out->n_arrays < most; i++) {
            const uniqd_array *child = &parent->children[i];
            Uniqd__Array *message = array_encode(child, &all[out->n_arrays]);
            if (child->record && parent->type == UNIQD_EACH)
                TRY(allocate_fields(child->record, true, message->record, parts, err));
            bytes += TAG_AND_LENGTH_BYTES + uniqd__array__get_packed_size(message);
            if (bytes > FRAME_MAX_CONTENT) return UNIQD_OK;
            out->arrays[out->n_arrays++] = message;
        }
        first -= MIN(first, count);
    }
    return UNIQD_OK;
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

static size_t allocations_size(const struct allocations *parts) { return parts ? parts->total : 0; }

uniqd_status allocations_add(struct allocations **parts, size_t bytes, void **out,
                             uniqd_error *err) {
    struct allocations *part = calloc(1, sizeof *part + bytes);
    if (!part) return error_set(err, UNIQD_E_NOMEM, "no memory for a message");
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

uniqd_status array_decode(const Uniqd__Array *in, const char *what, uniqd_array *out,
                          struct allocations **parts, uniqd_error *err) {
    if (!in->type) return error_set(err, UNIQD_E_INVALID, "%s has no type", what);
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

void job_parts_free(struct job_parts *parts) {
    allocations_free(parts->allocations);
    free(parts->children);
    *parts = (struct job_parts){0};
}

size_t job_parts_size(const struct job_parts *parts) {
    return allocations_size(parts->allocations) + parts->child_capacity * sizeof(uniqd_array);
}

static uniqd_status reserve_children(struct job_parts *parts, size_t more, uniqd_error *err) {
    enum { MAX_CHILDREN = 2 * UNIQD_MAX_ARRAYS };
    const size_t count = parts->child_count + more;
    if (more > MAX_CHILDREN_IN_MESSAGE)
        return error_set(err, UNIQD_E_LIMIT, "the message has %zu children; the limit is %d", more,
                         MAX_CHILDREN_IN_MESSAGE);
    if (count > MAX_CHILDREN)
        return error_set(err, UNIQD_E_LIMIT, "the job is past the limit of %d children",
                         MAX_CHILDREN);
    if (count <= parts->child_capacity) return UNIQD_OK;
    const size_t capacity = MIN(MAX(count, 2 * (size_t)parts->child_capacity), MAX_CHILDREN);
    uniqd_array *children = reallocarray(parts->children, capacity, sizeof *children);
    if (!children) return error_set(err, UNIQD_E_NOMEM, "no memory for a job's children");
    parts->children = children;
    parts->child_capacity = (uint32_t)capacity;
    return UNIQD_OK;
}

static uniqd_status count_child_record(const Uniqd__Record *record, struct job_parts *parts,
                                       uniqd_error *err) {
    parts->child_fields += record->n_fields;
    parts->child_record_bytes += MIN(record->size, UNIQD_MAX_RECORD_BYTES);
    if (parts->child_fields <= MAX_CHILD_FIELDS &&
        parts->child_record_bytes <= MAX_CHILD_RECORD_BYTES)
        return UNIQD_OK;
    return error_set(err, UNIQD_E_LIMIT,
                     "the record layouts of the job's children are past the limit of %d fields "
                     "or %d bytes in all",
                     MAX_CHILD_FIELDS, MAX_CHILD_RECORD_BYTES);
}

uniqd_status children_decode(const Uniqd__Children *message, struct job_parts *parts,
                             uniqd_error *err) {
    TRY(reserve_children(parts, message->n_arrays, err));
    for (size_t i = 0; i < message->n_arrays; i++) {
        const Uniqd__Array *in = message->arrays[i];
        if (in->is_zip) return error_set(err, UNIQD_E_INVALID, "a child cannot have children");
        if (in->record) TRY(count_child_record(in->record, parts, err));
        uniqd_array *out = &parts->children[parts->child_count++];
        *out = (uniqd_array){0};
        TRY(array_decode(in, "a child", out, &parts->allocations, err));
    }
    return UNIQD_OK;
}

/* *taken counts the children that earlier roles have. */
static uniqd_status role_decode(const Uniqd__Array *in, enum role role, uniqd_array *out,
                                struct job_parts *parts, uint32_t *taken, uniqd_error *err) {
    TRY(array_decode(in, role_name(role), out, &parts->allocations, err));
    if (!in->is_zip && out->type != UNIQD_EACH) return UNIQD_OK;
    if (in->is_zip && (out->type != UNIQD_RECORD || !out->record || !out->record->field_count))
        return error_set(err, UNIQD_E_INVALID, "%s is a zip, but not of records with fields",
                         role_name(role));
    const uint64_t count = in->is_zip ? out->record->field_count : out->length;
    if (count > parts->child_count - *taken)
        return error_set(err, UNIQD_E_INVALID, "%s needs %" PRIu64 " children, but %u are left",
                         role_name(role), count, parts->child_count - *taken);
    if (count) out->children = parts->children + *taken;
    *taken += (uint32_t)count;
    return UNIQD_OK;
}

uniqd_status job_decode(const Uniqd__Job *message, uniqd_job *out, struct job_parts *parts,
                        uniqd_error *err) {
    const Uniqd__Job *in = message;
    *out = (uniqd_job){.size = sizeof *out};
    JOB_NUMBERS(CONVERT)
    if (in->children) TRY(children_decode(in->children, parts, err));
    uint32_t taken = 0;
#define DECODE_ARRAY(tag, field, extent)                                                           \
    if (in->field) TRY(role_decode(in->field, ROLE_##tag, &out->field, parts, &taken, err));
    JOB_ROLES(DECODE_ARRAY)
    if (taken < parts->child_count)
        return error_set(err, UNIQD_E_INVALID, "the job has %u children, but its arrays need %u",
                         parts->child_count, taken);
    if (!in->predicate) return UNIQD_OK;
    return predicate_decode(in->predicate, &out->predicate, &parts->allocations, err);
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
