#include "proto/wire/plain.h"

#include <string.h>

#include "proto/model/rules.h"
#include "proto/util/error.h"

_Static_assert(__BYTE_ORDER__ == __ORDER_LITTLE_ENDIAN__, "these structs are the wire format");

/* Then a plain_array for each role; then, with options, those, the parameters and the text. */
struct plain_job {
    uint32_t marker;
    uint8_t operation, on, equality, comparison;
    uint64_t id, value;
    uint32_t roles;
    uint16_t value_kind, has_options;
};

struct plain_array {
    uint64_t handle, offset;
    uint64_t length_and_type;
};

enum { LENGTH_BITS = 56 };

struct plain_options {
    uint64_t timeout_us, min_length, row_length;
    double rtol, atol;
    uint32_t parameter_count, text_bytes;
};

struct plain_parameter {
    uint64_t kind, value;
};

struct plain_result {
    uint32_t marker, gpu;
    uint64_t id, count, index;
    uint16_t ran_on, found, equal, has_errors;
};

/* Then a diff's: the fields of uniqd_result from max_abs to max_ulps, 8 bytes each. */
enum {
    ERRORS_OFFSET = offsetof(uniqd_result, max_abs),
    ERRORS_BYTES = offsetof(uniqd_result, reserved) - ERRORS_OFFSET,
};

_Static_assert(sizeof(struct plain_result) + ERRORS_BYTES == PLAIN_MAX_RESULT, "");

/* A frame may lie at any address, so each part is copied. */
#define PUT(at, part) ((at) = mempcpy(at, &(part), sizeof(part)))
#define GET(at, part) (memcpy(&(part), at, sizeof(part)), (at) += sizeof(part))

/* By its bits, so that a -0.0 is sent. */
static bool is_zero(const void *part, size_t size) {
    static const uint8_t zeros[PLAIN_MAX_RESULT];
    return memcmp(part, zeros, size) == 0;
}

size_t plain_job_write(const uniqd_job *job, uint64_t id, uint8_t *to) {
    const uniqd_predicate *predicate = &job->predicate;
    /* A plain job has no fields for these. */
    if (job->unsorted || job->min_count || job->invert || job->bins || job->whole_rows) return 0;
    const uniqd_scalar value = predicate->comparison ? predicate->value : (uniqd_scalar){0};
    const struct plain_options options = {
        job->timeout_us,
        job->min_length,
        job->row_length,
        job->rtol,
        job->atol,
        .parameter_count = predicate->parameter_count,
        .text_bytes = predicate->text ? (uint32_t)strlen(predicate->text) : 0};
    const struct plain_job head = {PLAIN_MARKER,
                                   job->operation,
                                   job->on,
                                   job->equality,
                                   predicate->comparison,
                                   id,
                                   value.as.u,
                                   .roles = job_roles(job),
                                   .value_kind = value.kind,
                                   .has_options = !is_zero(&options, sizeof options)};
    uint8_t *at = to;
    PUT(at, head);
    FOR_EACH_ROLE_IN (role, head.roles) {
        const uniqd_array *array = job_field((uniqd_job *)job, role);
        if (array->stride || array->record || array->named || array->type == UNIQD_EACH ||
            array->length >> LENGTH_BITS)
            return 0;
        const struct plain_array packed = {array->handle, array->offset,
                                           array->length | (uint64_t)array->type << LENGTH_BITS};
        PUT(at, packed);
    }
    if (head.has_options) PUT(at, options);
    for (unsigned i = 0; i < options.parameter_count; i++) {
        const struct plain_parameter parameter = {predicate->parameters[i].kind,
                                                  predicate->parameters[i].as.u};
        PUT(at, parameter);
    }
    if (predicate->text) at = mempcpy(at, predicate->text, options.text_bytes);
    return (size_t)(at - to);
}

static uniqd_status truncated(size_t size, uint64_t needed, uniqd_error *err) {
    return error_set(err, UNIQD_E_PROTOCOL,
                     "truncated frame: its fixed layout needs %zu bytes, but it has %zu",
                     (size_t)needed, size);
}

uniqd_status plain_job_open(uint8_t *bytes, size_t size, uint64_t *id, struct frame *out,
                            uniqd_error *err) {
    struct plain_job head;
    if (size < sizeof head) return truncated(size, sizeof head, err);
    memcpy(&head, bytes, sizeof head);
    *id = head.id;
    if (head.roles >> ROLE_COUNT || head.has_options > 1)
        return error_set(err, UNIQD_E_PROTOCOL, "uniqd %s does not know a part of this plain job",
                         UNIQD_VERSION);
    uint64_t needed =
        sizeof head + (unsigned)__builtin_popcount(head.roles) * sizeof(struct plain_array);
    struct plain_options options = {0};
    if (head.has_options && size >= needed + sizeof options)
        memcpy(&options, bytes + needed, sizeof options);
    needed += head.has_options * sizeof options +
              options.parameter_count * sizeof(struct plain_parameter) + options.text_bytes;
    if (needed > FRAME_MAX_HEAD)
        return error_set(err, UNIQD_E_LIMIT, "the job takes %zu bytes; the limit is %d",
                         (size_t)needed, FRAME_MAX_HEAD);
    if (size < needed) return truncated(size, needed, err);
    *out = (struct frame){NULL, bytes + needed, size - needed};
    return UNIQD_OK;
}

static uniqd_status scalar_read(uint64_t kind, uint64_t value, uniqd_scalar *out,
                                uniqd_error *err) {
    if (kind > UNIQD_REAL) return error_set(err, UNIQD_E_INVALID, "unknown kind of scalar");
    *out = (uniqd_scalar){.kind = (int)kind, .as.u = value};
    return UNIQD_OK;
}

static uniqd_status options_read(const uint8_t *at, uniqd_job *job, struct allocations **parts,
                                 uniqd_error *err) {
    struct plain_options options;
    GET(at, options);
    job->timeout_us = options.timeout_us;
    job->min_length = options.min_length;
    job->row_length = options.row_length;
    job->rtol = options.rtol;
    job->atol = options.atol;
    void *memory = NULL;
    if (options.parameter_count)
        TRY(allocations_add(parts, options.parameter_count * sizeof(uniqd_scalar), &memory, err));
    job->predicate.parameters = memory;
    job->predicate.parameter_count = options.parameter_count;
    for (unsigned i = 0; i < options.parameter_count; i++) {
        struct plain_parameter parameter;
        GET(at, parameter);
        TRY(scalar_read(parameter.kind, parameter.value, (uniqd_scalar *)memory + i, err));
    }
    if (!options.text_bytes) return UNIQD_OK;
    return text_decode((ProtobufCBinaryData){options.text_bytes, (uint8_t *)at}, "the expression",
                       &job->predicate.text, parts, err);
}

uniqd_status plain_job_decode(const uint8_t *bytes, uniqd_job *out, struct allocations **parts,
                              uniqd_error *err) {
    struct plain_job head;
    GET(bytes, head);
    *out = (uniqd_job){.size = sizeof *out,
                       .operation = head.operation,
                       .on = head.on,
                       .equality = head.equality,
                       .predicate.comparison = head.comparison};
    TRY(scalar_read(head.value_kind, head.value, &out->predicate.value, err));
    FOR_EACH_ROLE_IN (role, head.roles) {
        struct plain_array packed;
        GET(bytes, packed);
        uniqd_array *array = job_field(out, role);
        array->type = (uniqd_type)(packed.length_and_type >> LENGTH_BITS);
        array->length = packed.length_and_type & ((UINT64_C(1) << LENGTH_BITS) - 1);
        array->handle = packed.handle;
        array->offset = packed.offset;
        if (!array->type) return error_set(err, UNIQD_E_INVALID, "%s has no type", role_name(role));
        if (array->type == UNIQD_EACH)
            return error_set(err, UNIQD_E_INVALID, "a plain job cannot be over many arrays");
    }
    if (head.has_options) TRY(options_read(bytes, out, parts, err));
    return job_validate(out, err);
}

size_t plain_result_write(const uniqd_result *result, uint64_t id, uint8_t *to) {
    const char *errors = (const char *)result + ERRORS_OFFSET;
    const struct plain_result head = {PLAIN_MARKER,  result->gpu,   id,
                                      result->count, result->index, (uint16_t)result->ran_on,
                                      result->found, result->equal, !is_zero(errors, ERRORS_BYTES)};
    uint8_t *at = to;
    PUT(at, head);
    if (head.has_errors) at = mempcpy(at, errors, ERRORS_BYTES);
    return (size_t)(at - to);
}

uniqd_status plain_result_read(uint8_t *bytes, size_t size, struct result_reply *storage,
                               struct frame *out, uniqd_error *err) {
    struct plain_result head;
    if (size < sizeof head) return truncated(size, sizeof head, err);
    GET(bytes, head);
    const size_t needed = sizeof head + (head.has_errors ? ERRORS_BYTES : 0);
    if (size < needed) return truncated(size, needed, err);
    uniqd_result result = {
        head.count, head.index, head.found, head.equal, .ran_on = head.ran_on, .gpu = head.gpu};
    if (head.has_errors) memcpy((char *)&result + ERRORS_OFFSET, bytes, ERRORS_BYTES);
    result_encode(&result, &storage->result);
    storage->reply = (Uniqd__Reply)UNIQD__REPLY__INIT;
    storage->reply.id = head.id;
    storage->reply.kind_case = UNIQD__REPLY__KIND_RESULT;
    storage->reply.result = &storage->result;
    *out = (struct frame){&storage->reply.base, bytes + (needed - sizeof head), size - needed};
    return UNIQD_OK;
}
