#include "client/lib/api/jobs.h"

#include <errno.h>
#include <inttypes.h>
#include <stdlib.h>

#include "client/lib/job/call.h"
#include "client/lib/job/client.h"
#include "client/lib/memory/range_lock.h"
#include "proto/util/error.h"

struct submission {
    struct call call;
    uint64_t ticket;
    uint64_t staged_bytes;
    bool is_answered; /* and no thread is finishing it yet */
    TAILQ_ENTRY(submission) entry;
};

void submissions_init(struct submissions *submissions) {
    *submissions = (struct submissions){.last_ticket = submissions->last_ticket};
    TAILQ_INIT(&submissions->open);
    TAILQ_INIT(&submissions->done);
}

void submissions_forget(struct submissions *submissions) {
    TAILQ_CONCAT(&submissions->done, &submissions->open, entry);
    struct submission *next;
    for (struct submission *each = TAILQ_FIRST(&submissions->done); each; each = next) {
        next = TAILQ_NEXT(each, entry);
        free(each);
    }
    submissions_init(submissions);
}

/* From open to done */

static bool has_one_to_take(const struct submissions *submissions) {
    return submissions->answered || !TAILQ_EMPTY(&submissions->done);
}

static void update_beacon(uniqd_client *client) {
    beacon_set_flag(&client->channel.beacon, has_one_to_take(&client->submissions));
}

static void mark_done(struct submissions *submissions, struct submission *submission) {
    submissions->staged_bytes -= submission->staged_bytes;
    TAILQ_REMOVE(&submissions->open, submission, entry);
    TAILQ_INSERT_TAIL(&submissions->done, submission, entry);
}

/* The reader serves every thread, so it leaves large copies to one that is waiting for them. */
static void note_answer(struct call *call) {
    struct submission *submission = CONTAINER_OF(call, struct submission, call);
    struct submissions *submissions = &call->client->submissions;
    submission->is_answered = submission->staged_bytes != 0;
    if (submission->is_answered) submissions->answered++;
    else mark_done(submissions, submission);
    update_beacon(call->client);
}

static void finish_one_answered(uniqd_client *client) {
    struct submissions *submissions = &client->submissions;
    struct submission *submission;
    TAILQ_FOREACH (submission, &submissions->open, entry)
        if (submission->is_answered) break;
    if (!submission) return;
    submission->is_answered = false;
    submissions->answered--;
    update_beacon(client);
    call_finish(&submission->call, NULL);
    mark_done(submissions, submission);
    update_beacon(client);
    channel_notify(&client->channel);
}

struct goal {
    bool (*is_met)(const struct submissions *submissions, uint64_t ticket);
    const struct submissions *submissions;
    uint64_t ticket;
};

static bool can_advance(const void *context) {
    const struct goal *goal = context;
    return goal->submissions->answered || goal->is_met(goal->submissions, goal->ticket);
}

/* Finishes answered jobs until the goal is met, or the deadline comes with none to finish. */
static void work_until(uniqd_client *client, bool (*is_met)(const struct submissions *, uint64_t),
                       uint64_t ticket, uint64_t deadline) {
    const struct goal goal = {is_met, &client->submissions, ticket};
    while (channel_wait(&client->channel, can_advance, &goal, deadline) &&
           !is_met(goal.submissions, ticket))
        finish_one_answered(client);
}

/* Submitting */

static bool may_stage_more(const struct submissions *submissions, uint64_t ticket) {
    return submissions->staged_bytes < SCRATCH_BYTES;
}

static uniqd_status submit(uniqd_client *client, struct submission *submission,
                           const uniqd_job *job, struct patience patience, uniqd_error *err) {
    struct submissions *submissions = &client->submissions;
    struct call *call = &submission->call;
    /* Past its deadline the job ends at once, and stages nothing. */
    work_until(client, may_stage_more, 0, patience.deadline);
    TRY(call_start(call, client, job, patience, err));
    call_detach(call);

    call->on_answer = note_answer;
    submission->ticket = ++submissions->last_ticket;
    submission->staged_bytes = routes_staged_bytes(call);
    submissions->staged_bytes += submission->staged_bytes;
    TAILQ_INSERT_TAIL(&submissions->open, submission, entry);
    if (!call->request.in_flight) {
        note_answer(call);
        channel_notify(&client->channel);
    }
    return UNIQD_OK;
}

uniqd_status uniqd_submit(uniqd_client *client, const uniqd_job *job, uint64_t *ticket,
                          uniqd_error *err) {
    REQUIRE(client);
    REQUIRE(job);
    uniqd_job known;
    TRY(job_prepare(client, job, &known, err));
    if (known.should_stop)
        return error_set(err, UNIQD_E_INVALID,
                         "a submitted job takes no should_stop; uniqd_cancel() stops one");
    const struct patience patience = job_patience(&known);
    struct submission *submission = calloc(1, sizeof *submission);
    if (!submission) return error_set(err, UNIQD_E_NOMEM, "no memory for a job");
    struct range_lock lock;
    range_lock_take(&lock, &known, patience, NULL); /* only should_stop() fails it */
    channel_lock(&client->channel);
    const uniqd_status status = submit(client, submission, &known, patience, err);
    if (status != UNIQD_OK) free(submission);
    else if (ticket) *ticket = submission->ticket;
    channel_unlock(&client->channel);
    range_lock_drop(&lock);
    return status;
}

/* Collecting */

static bool need_not_wait(const struct submissions *submissions, uint64_t ticket) {
    return !TAILQ_EMPTY(&submissions->done) || TAILQ_EMPTY(&submissions->open);
}

static uniqd_status collect(uniqd_client *client, uint64_t deadline, uniqd_completion *out,
                            uniqd_error *err) {
    struct submissions *submissions = &client->submissions;
    /* An idle link that has ended keeps uniqd_fd() readable until it is read. */
    if (TAILQ_EMPTY(&submissions->open) && TAILQ_EMPTY(&submissions->done))
        channel_catch_up(&client->channel);
    work_until(client, need_not_wait, 0, deadline);
    struct submission *submission = TAILQ_FIRST(&submissions->done);
    if (!submission)
        return error_set(err, UNIQD_E_AGAIN, "no submitted job %s",
                         TAILQ_EMPTY(&submissions->open) ? "is outstanding" : "has finished yet");
    TAILQ_REMOVE(&submissions->done, submission, entry);
    update_beacon(client);
    *out = (uniqd_completion){.ticket = submission->ticket};
    out->status = call_finish(&submission->call, &out->error);
    if (status_has_result(out->status)) out->result = submission->call.result;
    free(submission);
    return UNIQD_OK;
}

uniqd_status uniqd_collect(uniqd_client *client, int timeout_ms, uniqd_completion *out,
                           uniqd_error *err) {
    REQUIRE(client);
    REQUIRE(out);
    const uint64_t deadline = timeout_ms < 0 ? NO_DEADLINE : now_us() + (uint64_t)timeout_ms * 1000;
    channel_lock(&client->channel);
    const uniqd_status status = collect(client, deadline, out, err);
    channel_unlock(&client->channel);
    return status;
}

int uniqd_fd(uniqd_client *client) {
    if (!client) {
        errno = EINVAL;
        return -1;
    }
    channel_lock(&client->channel);
    const int fd = channel_fd(&client->channel);
    channel_unlock(&client->channel);
    return fd;
}

/* Cancelling */

static const struct submission *find_open(const struct submissions *submissions, uint64_t ticket) {
    const struct submission *submission;
    TAILQ_FOREACH (submission, &submissions->open, entry)
        if (submission->ticket == ticket) break;
    return submission;
}

static bool has_let_go(const struct submissions *submissions, uint64_t ticket) {
    return !find_open(submissions, ticket);
}

static void cancel(uniqd_client *client, uint64_t ticket, struct patience patience) {
    const struct submission *submission = find_open(&client->submissions, ticket);
    if (submission) call_cancel(&submission->call, patience);
    work_until(client, has_let_go, ticket, NO_DEADLINE);
}

uniqd_status uniqd_cancel(uniqd_client *client, uint64_t ticket, uniqd_error *err) {
    REQUIRE(client);
    channel_lock(&client->channel);
    const bool was_issued = ticket && ticket <= client->submissions.last_ticket;
    if (was_issued) cancel(client, ticket, client_patience(client));
    channel_unlock(&client->channel);
    if (was_issued) return UNIQD_OK;
    return error_set(err, UNIQD_E_INVALID, "this client never issued the ticket %" PRIu64, ticket);
}

void submissions_cancel_all(uniqd_client *client) {
    struct submissions *submissions = &client->submissions;
    /* Newest first, so that no cancelled job makes way for one that is about to be. */
    while (!TAILQ_EMPTY(&submissions->open))
        cancel(client, TAILQ_LAST(&submissions->open, submission_list)->ticket,
               (struct patience){.deadline = now_us()});
    submissions_forget(submissions);
}
