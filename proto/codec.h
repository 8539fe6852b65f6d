/* Jobs and results to and from their protobuf messages. */
#pragma once

#include "proto/job.h"
#include "proto/uniqd.pb-c.h"

/* A Job message together with the submessages it points to; it must not be moved once filled. It
 * also points into the job's text and field names. */
struct job_message {
    Uniqd__Job job;
    Uniqd__Array arrays[ROLE_COUNT];
    Uniqd__Record records[ROLE_COUNT];
    struct field_messages {
        Uniqd__Field all[UNIQD_MAX_FIELDS], *listed[UNIQD_MAX_FIELDS];
    } fields[2]; /* of input and other: the rest are only moved, so their size is enough */
    Uniqd__Predicate predicate;
    Uniqd__Scalar value;
    Uniqd__Scalar parameters[UNIQD_MAX_PARAMETERS], *listed_parameters[UNIQD_MAX_PARAMETERS];
};

/* For a valid job. An array travels as handle and offset, or with no handle as an offset into the
 * payload. */
void job_encode(const uniqd_job *job, struct job_message *out);

/* The memory that a decoded job's records, text and parameters lie in. It starts as NULL. */
struct job_parts;
void job_parts_free(struct job_parts *parts);

/* Gives a job that passed job_validate(). No array has data. Free *parts even if it fails. */
uniqd_status job_decode(const Uniqd__Job *message, uniqd_job *out, struct job_parts **parts,
                        uniqd_error *err);

void result_encode(const uniqd_result *result, Uniqd__Result *out);
uniqd_result result_decode(const Uniqd__Result *message);

/* Ignoring a newer client's option would give a wrong answer, so a field that this build does not
 * know is an error, at any depth. */
uniqd_status message_check_known(const ProtobufCMessage *message, uniqd_error *err);
