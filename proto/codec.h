/* Jobs and results to and from their protobuf messages. */
#pragma once

#include "proto/job.h"
#include "proto/uniqd.pb-c.h"

/* A Job message together with the submessages it points to; it must not be moved once filled. */
struct job_message {
    Uniqd__Job job;
    Uniqd__Array arrays[ROLE_COUNT];
    Uniqd__Predicate predicate;
    Uniqd__Scalar value;
};

/* An array travels as handle and offset, or with no handle as an offset into the payload. */
void job_encode(const uniqd_job *job, struct job_message *out);

/* Gives a job that passed job_validate(). No array has data. */
uniqd_status job_decode(const Uniqd__Job *message, uniqd_job *out, uniqd_error *err);

void result_encode(const uniqd_result *result, Uniqd__Result *out);
uniqd_result result_decode(const Uniqd__Result *message);

/* Ignoring a newer client's option would give a wrong answer, so a field that this build does not
 * know is an error, at any depth. */
uniqd_status message_check_known(const ProtobufCMessage *message, uniqd_error *err);
