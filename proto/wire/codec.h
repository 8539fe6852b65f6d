/* Jobs and results to and from their protobuf messages. */
#pragma once

#include "proto/model/job.h"
#include "proto/uniqd.pb-c.h"

/* The memory that a decoded job's records, text and parameters lie in. It starts as NULL. */
struct allocations;
void allocations_free(struct allocations *parts);
/* Zeroed memory that goes with the rest. */
uniqd_status allocations_add(struct allocations **parts, size_t bytes, void **out,
                             uniqd_error *err);

struct field_messages {
    Uniqd__Field all[UNIQD_MAX_FIELDS], *listed[UNIQD_MAX_FIELDS];
};

struct array_message {
    Uniqd__Array array;
    Uniqd__Record record;
    Uniqd__Reference reference;
};

/* A Job message together with the submessages it points to; it must not be moved once filled. It
 * also points into the job's text and names. */
struct job_message {
    Uniqd__Job job;
    struct array_message arrays[ROLE_COUNT];
    /* Of input and other: the rest are only moved, so their size is enough. */
    struct field_messages fields[2];
    Uniqd__Predicate predicate;
    Uniqd__Scalar value;
    Uniqd__Scalar parameters[UNIQD_MAX_PARAMETERS], *listed_parameters[UNIQD_MAX_PARAMETERS];
    struct allocations *parts; /* the fields of its other zips */
};

/* For a valid job. An array travels as handle and offset, or with no handle as an offset into the
 * payload. Its children are left to children_encode(). Only a job with a zip can fail, or has
 * out->parts to free. */
uniqd_status job_encode(const uniqd_job *job, struct job_message *out, uniqd_error *err);

enum {
    MAX_CHILDREN_IN_MESSAGE = 1024,
    /* Of all the children's records, since the daemon's loop must check each field and number. */
    MAX_CHILD_FIELDS = 1 << 18,
    MAX_CHILD_RECORD_BYTES = 1 << 23,
};

/* As many of a valid job's children from `first` on as fit a request of their own. The message
 * points into the job's names and into *parts, which is to be freed even if this fails. */
uniqd_status children_encode(const uniqd_job *job, uint32_t first, Uniqd__Children *out,
                             struct allocations **parts, uniqd_error *err);

/* What a job points to, once it is decoded. It starts as zeros. */
struct job_parts {
    struct allocations *allocations;
    uniqd_array *children; /* role by role */
    uint32_t child_count, child_capacity;
    uint64_t child_fields, child_record_bytes;
};

void job_parts_free(struct job_parts *parts);
size_t job_parts_size(const struct job_parts *parts);

/* Appends them to the children that came ahead of their job. */
uniqd_status children_decode(const Uniqd__Children *message, struct job_parts *parts,
                             uniqd_error *err);

/* Gives a job that is yet to be validated, though each parent has all its children. No array has
 * data. Free the parts even if it fails. */
uniqd_status job_decode(const Uniqd__Job *message, uniqd_job *out, struct job_parts *parts,
                        uniqd_error *err);

/* Gives an array with no children that is yet to be validated. what names it in a message. */
uniqd_status array_decode(const Uniqd__Array *in, const char *what, uniqd_array *out,
                          struct allocations **parts, uniqd_error *err);

/* With fields NULL, it gives the size alone. */
void record_encode(const uniqd_record *record, struct field_messages *fields,
                   Uniqd__Record *message);
uniqd_status record_decode(const Uniqd__Record *message, const uniqd_record **decoded,
                           struct allocations **parts, uniqd_error *err);

/* NULL is empty. The result points into the text. */
ProtobufCBinaryData text_encode(const char *text);
/* Refuses a NUL; what names the text in the message. */
uniqd_status text_decode(ProtobufCBinaryData bytes, const char *what, const char **out,
                         struct allocations **parts, uniqd_error *err);

void reference_encode(const uniqd_reference *reference, Uniqd__Reference *out);
/* Its names pass name_parse() and member_name_check(). */
uniqd_status reference_decode(const Uniqd__Reference *message, const uniqd_reference **out,
                              struct allocations **parts, uniqd_error *err);

void result_encode(const uniqd_result *result, Uniqd__Result *out);
uniqd_result result_decode(const Uniqd__Result *message);
