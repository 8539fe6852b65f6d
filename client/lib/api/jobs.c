/* The calls that take a job: they read it, fill in its defaults, and start it. */
#include "client/lib/api/common.h"
#include "client/lib/api/submissions.h"
#include "client/lib/api/zip_copy.h"
#include "client/lib/job/in_stream.h"
#include "client/lib/memory/leaves.h"
#include "proto/model/rules.h"

/* Only the daemon can tell one of its sets from an empty resident array. */
static bool may_have_key_set(const uniqd_job *job) { return job->set.handle && !job->set.length; }

/* Copies and checks a job as a program gave it. Free *parts even if it fails. */
static uniqd_status read_job(uniqd_client *client, const uniqd_job *job, uniqd_job *out,
                             struct allocations **parts, uniqd_error *err) {
    TRY(read_sized(out, sizeof *out, job, "uniqd_job", err));
    /* A part of a zip is never valid as it is, so no other job pays for looking. */
    if (job_validate(out, NULL) != UNIQD_OK) {
        TRY(job_resolve_parts(client, out, parts, err));
        TRY(job_validate(out, err));
    }
    return job_check_memory(out, err);
}

static bool is_all_on_host(const uniqd_job *job) {
    const unsigned roles = job_roles(job);
    return !job_has_leaf(job, roles, is_on_device) && !job_has_leaf(job, roles, is_in_daemon);
}

/* A copy happens where its arrays are, and a job where its set is, whatever the client prefers. */
static uniqd_place default_place(const uniqd_client *client, const uniqd_job *job) {
    if (is_own_set(job->set.handle) && (job->operation == UNIQD_OP_ADD || is_all_on_host(job)))
        return UNIQD_ON_CALLER;
    return job->operation == UNIQD_OP_COPY || may_have_key_set(job) ? UNIQD_ON_AUTO : client->on;
}

/* Reads a job, and fills in the client's defaults. It needs no lock. */
static uniqd_status prepare(uniqd_client *client, const uniqd_job *job, uniqd_job *out,
                            struct allocations **parts, uniqd_error *err) {
    TRY(read_job(client, job, out, parts, err));
    if (!out->on) out->on = default_place(client, out);
    if (!out->timeout_us) out->timeout_us = client->timeout_us;
    return client_check_place(client, out->on, err);
}

/* Each chunk in flight calls should_stop(), but the program is not asked again after a yes. */
struct stop_latch {
    const uniqd_job *job;
    bool is_set;
};

static bool check_latch(void *context) {
    struct stop_latch *latch = context;
    if (!latch->is_set) latch->is_set = latch->job->should_stop(latch->job->stop_context);
    return latch->is_set;
}

uniqd_status uniqd_run(uniqd_client *client, const uniqd_job *job, uniqd_result *result,
                       uniqd_error *err) {
    REQUIRE(client);
    REQUIRE(job);
    REQUIRE(result);
    uniqd_job known;
    struct allocations *parts = NULL;
    uniqd_status status = prepare(client, job, &known, &parts, err);
    struct stop_latch latch = {job, false};
    if (status == UNIQD_OK && known.should_stop) {
        known.should_stop = check_latch;
        known.stop_context = &latch;
    }
    if (status == UNIQD_OK)
        status =
            (job_copies_zip(&known) ? zip_copy : job_run_prepared)(client, &known, result, err);
    if (parts) allocations_free(parts);
    return status;
}

static uniqd_status enqueue(const uniqd_client *client, const uniqd_job *job,
                            const uniqd_device_result *result, struct allocations **parts,
                            uniqd_error *err) {
    uniqd_job known;
    uniqd_device_result wanted = {0};
    TRY(read_job(NULL, job, &known, parts, err));
    if (result) TRY(read_sized(&wanted, sizeof wanted, result, "uniqd_device_result", err));
    const uniqd_place on = known.on ? known.on : client->on;
    if (on != UNIQD_ON_AUTO && on != UNIQD_ON_STREAM)
        return error_set(err, UNIQD_E_INVALID,
                         "a job that does not wait runs in the place stream, not %s",
                         place_name(on));
    if (may_have_key_set(&known))
        return error_set(err, UNIQD_E_INVALID,
                         "a job that does not wait needs its set as an array in CUDA memory");
    if (known.timeout_us || known.should_stop)
        return error_set(err, UNIQD_E_INVALID, "a job that does not wait takes no %s",
                         known.timeout_us ? "timeout" : "should_stop");
    return stream_enqueue(&known, &wanted, err);
}

uniqd_status uniqd_enqueue(uniqd_client *client, const uniqd_job *job,
                           const uniqd_device_result *result, uniqd_error *err) {
    REQUIRE(client);
    REQUIRE(job);
    struct allocations *parts = NULL;
    const uniqd_status status = enqueue(client, job, result, &parts, err);
    allocations_free(parts);
    return status;
}

uniqd_status uniqd_submit(uniqd_client *client, const uniqd_job *job, uint64_t *ticket,
                          uniqd_error *err) {
    REQUIRE(client);
    REQUIRE(job);
    uniqd_job known;
    struct allocations *parts = NULL;
    uniqd_status status = prepare(client, job, &known, &parts, err);
    if (status == UNIQD_OK && known.should_stop)
        status = error_set(err, UNIQD_E_INVALID,
                           "a submitted job takes no should_stop; uniqd_cancel() stops one");
    if (status == UNIQD_OK)
        status = job_submit_prepared(client, &known, job_copies_zip(&known) ? zip_copy : NULL,
                                     ticket ? ticket : &(uint64_t){0}, err);
    allocations_free(parts);
    return status;
}
