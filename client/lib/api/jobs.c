#include "client/lib/api/jobs.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "client/lib/api/common.h"
#include "client/lib/api/zip_copy.h"
#include "client/lib/job/dispatch.h"
#include "client/lib/job/in_stream.h"
#include "client/lib/job/placement.h"
#include "client/lib/memory/range_lock.h"
#include "proto/model/overlap.h"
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
    const unsigned roles = job_roles(out);
    FOR_EACH_LEAF (leaf, out, roles)
        if (!leaf.array->data && array_check_memory(leaf.array, "", NULL) != UNIQD_OK)
            return array_check_memory(leaf.array, leaf_name(&leaf).text, err);
    if (out->allocator && !(out->allocator->allocate && out->allocator->release))
        return error_set(err, UNIQD_E_INVALID, "the allocator needs both allocate and release");
    return job_check_overlap(out, roles, err);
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

/* Submissions, from open to done */

struct submission {
    struct call call;
    uniqd_record records[ROLE_COUNT]; /* for call_detach() */
    uint64_t ticket;
    uint64_t staged_bytes;
    bool is_answered; /* and no thread is finishing it yet */
    TAILQ_ENTRY(submission) entry;
};

static void free_all(struct submission_list *list) {
    for (struct submission *next, *each = TAILQ_FIRST(list); each; each = next) {
        next = TAILQ_NEXT(each, entry);
        free(each->call.allocation);
        free(each);
    }
    TAILQ_INIT(list);
}

void submissions_reset(struct submissions *submissions) {
    free_all(&submissions->open);
    free_all(&submissions->done);
    submissions->answered = 0;
    submissions->staged_bytes = 0;
}

static void update_event_fd(uniqd_client *client) {
    event_fd_set_flag(&client->channel.events,
                      client->submissions.answered || !TAILQ_EMPTY(&client->submissions.done));
}

static void mark_done(struct submissions *submissions, struct submission *submission) {
    submissions->staged_bytes -= submission->staged_bytes;
    TAILQ_REMOVE(&submissions->open, submission, entry);
    TAILQ_INSERT_TAIL(&submissions->done, submission, entry);
}

/* The reader serves every thread, so it leaves large copies to one that is waiting for them. */
static void on_submission_reply(struct call *call) {
    struct submission *submission = CONTAINER_OF(call, struct submission, call);
    struct submissions *submissions = &call->client->submissions;
    submission->is_answered = submission->staged_bytes != 0;
    if (submission->is_answered) submissions->answered++;
    else mark_done(submissions, submission);
    update_event_fd(call->client);
}

static void finish_one_answered(uniqd_client *client) {
    struct submissions *submissions = &client->submissions;
    struct submission *submission;
    TAILQ_FOREACH (submission, &submissions->open, entry)
        if (submission->is_answered) break;
    if (!submission) return;
    submission->is_answered = false;
    submissions->answered--;
    update_event_fd(client);
    offload_finish(&submission->call, NULL);
    mark_done(submissions, submission);
    update_event_fd(client);
    channel_notify(&client->channel);
}

struct wait_goal {
    bool (*is_met)(const struct submissions *submissions, uint64_t ticket);
    const struct submissions *submissions;
    uint64_t ticket;
};

static bool can_advance(const void *context) {
    const struct wait_goal *goal = context;
    return goal->submissions->answered || goal->is_met(goal->submissions, goal->ticket);
}

/* Finishes answered jobs until the goal is met, or that time comes with none to finish. */
static void work_until(uniqd_client *client, bool (*is_met)(const struct submissions *, uint64_t),
                       uint64_t ticket, uint64_t until) {
    const struct wait_goal goal = {is_met, &client->submissions, ticket};
    while (channel_wait(&client->channel, can_advance, &goal, until) &&
           !is_met(goal.submissions, ticket))
        finish_one_answered(client);
}

static const struct submission *find_open(const struct submissions *submissions, uint64_t ticket) {
    const struct submission *submission;
    TAILQ_FOREACH (submission, &submissions->open, entry)
        if (submission->ticket == ticket) break;
    return submission;
}

static bool is_closed(const struct submissions *submissions, uint64_t ticket) {
    return !find_open(submissions, ticket);
}

/* Of a job in the daemon that one for the stream place must wait for; or 0. */
static uint64_t conflicting_ticket(const struct submissions *submissions, const uniqd_job *job) {
    if (TAILQ_EMPTY(&submissions->open) ||
        (job->on != UNIQD_ON_STREAM && !placement_tries_stream(job)))
        return 0;
    const struct submission *each;
    TAILQ_FOREACH (each, &submissions->open, entry)
        if (each->call.request.in_flight && device_ranges_conflict(job, &each->call.job))
            return each->ticket;
    return 0;
}

/* The daemon orders its own jobs on device memory, but knows of none in the stream place. So such
 * a job waits for the submitted ones that have its memory, or until its deadline ends it. */
static uniqd_status dispatch_in_turn(struct call *call, uniqd_client *client, const uniqd_job *job,
                                     struct deadline deadline, bool is_awaited, uniqd_error *err) {
    uint64_t ticket;
    while ((ticket = conflicting_ticket(&client->submissions, job)) &&
           !deadline_has_expired(deadline)) {
        work_until(client, is_closed, ticket,
                   MIN(deadline_expiry(deadline), deadline_after(STOP_POLL_US)));
        TRY(channel_check_stop(&client->channel, deadline, err));
    }
    return dispatch(call, client, job, deadline, is_awaited, err);
}

/* Running */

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

static uniqd_status run_prepared(uniqd_client *client, const uniqd_job *job, uniqd_result *result,
                                 uniqd_error *err) {
    if (job_copies_zip(job)) return zip_copy(client, job, result, err);
    const struct deadline deadline = deadline_of_job(job);
    struct range_lock lock;
    TRY(range_lock_acquire(&lock, job, deadline, err));
    struct call call;
    const uniqd_status status =
        WITH_LOCK(&client->channel, dispatch_in_turn(&call, client, job, deadline, true, err));
    range_lock_release(&lock);
    if (status_has_result(status)) *result = call.result;
    return status;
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
    if (status == UNIQD_OK) status = run_prepared(client, &known, result, err);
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

/* Submitting */

static bool may_stage_more(const struct submissions *submissions, uint64_t ticket) {
    return submissions->staged_bytes < SCRATCH_POOL_BYTES;
}

static uniqd_status submit(uniqd_client *client, struct submission *submission,
                           const uniqd_job *job, struct deadline deadline, uniqd_error *err) {
    struct submissions *submissions = &client->submissions;
    struct call *call = &submission->call;
    if (!call->is_finished) {
        /* Past its deadline the job ends at once, and stages nothing. */
        work_until(client, may_stage_more, 0, deadline.at);
        TRY(dispatch_in_turn(call, client, job, deadline, false, err));
        call_detach(call, submission->records);
    }

    call->on_reply = on_submission_reply;
    submission->ticket = ++submissions->last_ticket;
    submission->staged_bytes = transfer_staged_bytes(call);
    submissions->staged_bytes += submission->staged_bytes;
    TAILQ_INSERT_TAIL(&submissions->open, submission, entry);
    if (!call->request.in_flight) {
        on_submission_reply(call);
        channel_notify(&client->channel);
    }
    return UNIQD_OK;
}

static uniqd_status submit_prepared(uniqd_client *client, const uniqd_job *job, uint64_t *ticket,
                                    uniqd_error *err) {
    if (job->should_stop)
        return error_set(err, UNIQD_E_INVALID,
                         "a submitted job takes no should_stop; uniqd_cancel() stops one");
    const struct deadline deadline = deadline_of_job(job);
    struct submission *submission = calloc(1, sizeof *submission);
    if (!submission) return error_set(err, UNIQD_E_NOMEM, "no memory for a job");
    struct call *call = &submission->call;
    if (job_copies_zip(job)) {
        call->client = client;
        call->request.status = zip_copy(client, job, &call->result, &call->request.error);
        call->is_finished = true;
    }
    struct range_lock lock;
    range_lock_acquire(&lock, job, deadline, NULL); /* only should_stop() fails it */
    channel_lock(&client->channel);
    const uniqd_status status = submit(client, submission, job, deadline, err);
    if (status != UNIQD_OK) free(submission);
    else if (ticket) *ticket = submission->ticket;
    channel_unlock(&client->channel);
    range_lock_release(&lock);
    return status;
}

uniqd_status uniqd_submit(uniqd_client *client, const uniqd_job *job, uint64_t *ticket,
                          uniqd_error *err) {
    REQUIRE(client);
    REQUIRE(job);
    uniqd_job known;
    struct allocations *parts = NULL;
    uniqd_status status = prepare(client, job, &known, &parts, err);
    if (status == UNIQD_OK) status = submit_prepared(client, &known, ticket, err);
    allocations_free(parts);
    return status;
}

/* Collecting */

static bool need_not_wait(const struct submissions *submissions, uint64_t ticket) {
    return !TAILQ_EMPTY(&submissions->done) || TAILQ_EMPTY(&submissions->open);
}

static uniqd_status collect(uniqd_client *client, uint64_t until, uniqd_completion *out,
                            uniqd_error *err) {
    struct submissions *submissions = &client->submissions;
    /* An idle link that has ended keeps uniqd_fd() readable until it is read. */
    if (TAILQ_EMPTY(&submissions->open) && TAILQ_EMPTY(&submissions->done))
        channel_poll(&client->channel);
    work_until(client, need_not_wait, 0, until);
    struct submission *submission = TAILQ_FIRST(&submissions->done);
    if (!submission)
        return error_set(err, UNIQD_E_AGAIN, "no submitted job %s",
                         TAILQ_EMPTY(&submissions->open) ? "is outstanding" : "has finished yet");
    TAILQ_REMOVE(&submissions->done, submission, entry);
    update_event_fd(client);
    *out = (uniqd_completion){.ticket = submission->ticket};
    out->status = offload_finish(&submission->call, &out->error);
    if (status_has_result(out->status)) out->result = submission->call.result;
    free(submission);
    return UNIQD_OK;
}

uniqd_status uniqd_collect(uniqd_client *client, int timeout_ms, uniqd_completion *out,
                           uniqd_error *err) {
    REQUIRE(client);
    REQUIRE(out);
    const uint64_t until = timeout_ms < 0 ? NO_DEADLINE : now_us() + (uint64_t)timeout_ms * 1000;
    return WITH_LOCK(&client->channel, collect(client, until, out, err));
}

int uniqd_fd(uniqd_client *client) {
    if (client) return WITH_LOCK(&client->channel, channel_fd(&client->channel));
    errno = EINVAL;
    return -1;
}

/* Cancelling */

static void cancel(uniqd_client *client, uint64_t ticket, struct deadline deadline) {
    const struct submission *submission = find_open(&client->submissions, ticket);
    if (submission) offload_cancel(&submission->call, deadline);
    work_until(client, is_closed, ticket, NO_DEADLINE);
}

uniqd_status uniqd_cancel(uniqd_client *client, uint64_t ticket, uniqd_error *err) {
    REQUIRE(client);
    channel_lock(&client->channel);
    const bool was_issued = ticket && ticket <= client->submissions.last_ticket;
    if (was_issued) cancel(client, ticket, client_deadline(client));
    channel_unlock(&client->channel);
    if (was_issued) return UNIQD_OK;
    return error_set(err, UNIQD_E_INVALID, "this client never issued the ticket %" PRIu64, ticket);
}

void submissions_cancel_all(uniqd_client *client) {
    struct submissions *submissions = &client->submissions;
    /* Newest first, so that cancelling one job does not start the next. */
    while (!TAILQ_EMPTY(&submissions->open))
        cancel(client, TAILQ_LAST(&submissions->open, submission_list)->ticket, deadline_overdue());
    submissions_reset(submissions);
}
