#include "client/lib/api/submissions.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "client/lib/api/common.h"
#include "client/lib/job/dispatch.h"
#include "client/lib/job/placement.h"
#include "client/lib/memory/range_lock.h"
#include "proto/model/overlap.h"
#include "proto/model/rules.h"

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

uniqd_status job_check_memory(const uniqd_job *job, uniqd_error *err) {
    const unsigned roles = job_roles(job);
    FOR_EACH_LEAF (leaf, job, roles)
        if (!leaf.array->data && array_check_memory(leaf.array, "", NULL) != UNIQD_OK)
            return array_check_memory(leaf.array, leaf_name(&leaf).text, err);
    if (job->allocator && !(job->allocator->allocate && job->allocator->release))
        return error_set(err, UNIQD_E_INVALID, "the allocator needs both allocate and release");
    return job_check_overlap(job, roles, err);
}

uniqd_status job_run_prepared(uniqd_client *client, const uniqd_job *job, uniqd_result *result,
                              uniqd_error *err) {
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

uniqd_status job_run_copy(uniqd_client *client, const uniqd_job *copy, uniqd_result *result,
                          uniqd_error *err) {
    TRY(job_validate(copy, err));
    TRY(job_check_memory(copy, err));
    return job_run_prepared(client, copy, result, err);
}

/* Submitting */

static bool may_stage_more(const struct submissions *submissions, uint64_t ticket) {
    return submissions->staged_bytes < SCRATCH_POOL_BYTES;
}

static uint64_t enlist(struct submission *submission) {
    struct call *call = &submission->call;
    struct submissions *submissions = &call->client->submissions;
    call->on_reply = on_submission_reply;
    submission->ticket = ++submissions->last_ticket;
    submission->staged_bytes = transfer_staged_bytes(call);
    submissions->staged_bytes += submission->staged_bytes;
    TAILQ_INSERT_TAIL(&submissions->open, submission, entry);
    if (!call->request.in_flight) {
        on_submission_reply(call);
        channel_notify(&call->client->channel);
    }
    return submission->ticket;
}

static uniqd_status submit(uniqd_client *client, struct submission *submission,
                           const uniqd_job *job, struct deadline deadline, uint64_t *ticket,
                           uniqd_error *err) {
    /* Past its deadline the job ends at once, and stages nothing. */
    work_until(client, may_stage_more, 0, deadline.at);
    TRY(dispatch_in_turn(&submission->call, client, job, deadline, false, err));
    call_detach(&submission->call, submission->records);
    *ticket = enlist(submission);
    return UNIQD_OK;
}

uniqd_status job_submit_prepared(uniqd_client *client, const uniqd_job *job, job_runner *run_now,
                                 uint64_t *ticket, uniqd_error *err) {
    const struct deadline deadline = deadline_of_job(job);
    struct submission *submission = calloc(1, sizeof *submission);
    if (!submission) return error_set(err, UNIQD_E_NOMEM, "no memory for a job");
    if (run_now) {
        struct call *call = &submission->call;
        call->client = client;
        call->request.status = run_now(client, job, &call->result, &call->request.error);
        call->is_finished = true;
        *ticket = WITH_LOCK(&client->channel, enlist(submission));
        return UNIQD_OK;
    }
    struct range_lock lock;
    range_lock_acquire(&lock, job, deadline, NULL); /* only should_stop() fails it */
    const uniqd_status status =
        WITH_LOCK(&client->channel, submit(client, submission, job, deadline, ticket, err));
    if (status != UNIQD_OK) free(submission);
    range_lock_release(&lock);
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
