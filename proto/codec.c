#include "proto/codec.h"

#include "proto/error.h"

/* The enums are converted by cast. */
#define SAME_NUMBER(wire, number) _Static_assert((int)(wire) == (int)(number), #wire);
#define SAME_STATUS(tag, number, name) SAME_NUMBER(UNIQD__STATUS__##tag, number)
#define SAME_TYPE(tag, number, ...) SAME_NUMBER(UNIQD__TYPE__##tag, number)
#define SAME_OPERATION(tag, number, name) SAME_NUMBER(UNIQD__OPERATION__##tag, number)
#define SAME_PLACE(tag, number, name) SAME_NUMBER(UNIQD__PLACE__##tag, number)
UNIQD_STATUSES(SAME_STATUS)
UNIQD_TYPES(SAME_TYPE)
UNIQD_OPERATIONS(SAME_OPERATION)
UNIQD_PLACES(SAME_PLACE)
SAME_NUMBER(UNIQD__COMPARISON__GE, UNIQD_GE)
SAME_NUMBER(UNIQD__EQUALITY__BITWISE, UNIQD_BITWISE)
SAME_NUMBER(UNIQD__SCALAR__KIND_REAL_VALUE, UNIQD_REAL)

static Uniqd__Array *array_encode(const uniqd_array *array, Uniqd__Array *out) {
    if (array->type == UNIQD_NO_TYPE) return NULL;
    *out = (Uniqd__Array)UNIQD__ARRAY__INIT;
    out->type = (Uniqd__Type)array->type;
    out->length = array->length;
    out->handle = array->handle;
    out->offset = array->offset;
    return out;
}

static uniqd_status array_decode(const Uniqd__Array *message, enum role role, uniqd_array *out,
                                 uniqd_error *err) {
    if (!message) return UNIQD_OK;
    if (!message->type) return error_set(err, UNIQD_E_INVALID, "%s has no type", role_name(role));
    *out = (uniqd_array){.type = (uniqd_type)message->type,
                         .length = message->length,
                         .handle = message->handle,
                         .offset = message->offset};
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

void job_encode(const uniqd_job *job, struct job_message *out) {
    out->job = (Uniqd__Job)UNIQD__JOB__INIT;
    out->job.operation = (Uniqd__Operation)job->operation;
    out->job.equality = (Uniqd__Equality)job->equality;
    out->job.on = (Uniqd__Place)job->on;
    out->job.timeout_us = job->timeout_us;
#define ENCODE_ARRAY(tag, field, written)                                                          \
    out->job.field = array_encode(&job->field, &out->arrays[ROLE_##tag]);
    JOB_ROLES(ENCODE_ARRAY)
    if (job->predicate.comparison) {
        out->predicate = (Uniqd__Predicate)UNIQD__PREDICATE__INIT;
        out->predicate.comparison = (Uniqd__Comparison)job->predicate.comparison;
        out->predicate.value = scalar_encode(job->predicate.value, &out->value);
        out->job.predicate = &out->predicate;
    }
}

uniqd_status job_decode(const Uniqd__Job *message, uniqd_job *out, uniqd_error *err) {
    *out = (uniqd_job){.size = sizeof *out,
                       .operation = (uniqd_operation)message->operation,
                       .equality = (uniqd_equality)message->equality,
                       .on = (uniqd_place)message->on,
                       .timeout_us = message->timeout_us};
#define AS_MESSAGE(tag, field, written) message->field,
    const Uniqd__Array *const arrays[] = {JOB_ROLES(AS_MESSAGE)};
    FOR_EACH_ROLE (role) TRY(array_decode(arrays[role], role, job_slot(out, role), err));
    if (message->predicate) {
        out->predicate.comparison = (uniqd_comparison)message->predicate->comparison;
        out->predicate.value = scalar_decode(message->predicate->value);
    }
    return job_validate(out, err);
}

void result_encode(const uniqd_result *result, Uniqd__Result *out) {
    *out = (Uniqd__Result)UNIQD__RESULT__INIT;
    out->count = result->count;
    out->index = result->index;
    out->found = result->found;
    out->equal = result->equal;
    out->ran_on = (Uniqd__Place)result->ran_on;
    out->gpu = result->gpu;
}

uniqd_result result_decode(const Uniqd__Result *message) {
    return (uniqd_result){.count = message->count,
                          .index = message->index,
                          .found = message->found,
                          .equal = message->equal,
                          .ran_on = (uniqd_place)message->ran_on,
                          .gpu = message->gpu};
}

/* The submessages that one field holds, and how many. */
static size_t children_of(const ProtobufCMessage *message, const ProtobufCFieldDescriptor *field,
                          const ProtobufCMessage *const **children) {
    if (field->type != PROTOBUF_C_TYPE_MESSAGE) return 0;
    const void *member = (const char *)message + field->offset;
    const void *quantifier = (const char *)message + field->quantifier_offset;
    if (field->label == PROTOBUF_C_LABEL_REPEATED) {
        *children = *(const ProtobufCMessage *const *const *)member;
        return *(const size_t *)quantifier;
    }
    if (field->flags & PROTOBUF_C_FIELD_FLAG_ONEOF && *(const uint32_t *)quantifier != field->id)
        return 0;
    *children = member;
    return **children != NULL;
}

uniqd_status message_check_known(const ProtobufCMessage *message, uniqd_error *err) {
    const ProtobufCMessageDescriptor *descriptor = message->descriptor;
    if (message->n_unknown_fields)
        return error_set(err, UNIQD_E_PROTOCOL, "uniqd %s does not know field %u of %s",
                         UNIQD_VERSION, message->unknown_fields[0].tag, descriptor->name);
    for (unsigned field = 0; field < descriptor->n_fields; field++) {
        const ProtobufCMessage *const *children = NULL;
        const size_t count = children_of(message, &descriptor->fields[field], &children);
        for (size_t i = 0; i < count; i++) TRY(message_check_known(children[i], err));
    }
    return UNIQD_OK;
}
