#include "tests/faults/call_sequence.h"

#include "proto/util/error.h"

enum { STEPS = 40000 /* more than a local payload holds */, VERSION_LENGTH = 100 };

struct call_sequence call_sequence_prepare(const struct test_daemon *daemon,
                                           enum test_transport transport, uniqd_place on) {
    store_steps(daemon, STEPS);
    uniqd_client *client = connect_with(OPTIONS(.address = daemon->unix_url));
    MUST(put_version(client, "sequence", 0, VERSION_LENGTH));
    uniqd_close(client);
    return (struct call_sequence){test_daemon_url(daemon, transport), on,
                                  .workload = workload_new(STEPS)};
}

static uniqd_status replace_name(struct call_sequence *sequence) {
    int32_t version;
    TRY(get_version(sequence->workload.client, "sequence", &version));
    if (version < sequence->stored || version > sequence->attempted)
        ck_abort_msg("version %d is stored, not %d to %d", version, sequence->stored,
                     sequence->attempted);
    const uniqd_status status =
        put_version(sequence->workload.client, "sequence", sequence->attempted + 1, VERSION_LENGTH);
    if (status == UNIQD_OK || status == UNIQD_E_LOST) sequence->attempted++;
    if (status == UNIQD_OK) sequence->stored = sequence->attempted;
    return status;
}

static uniqd_status list_and_report(uniqd_client *client) {
    uniqd_listing names;
    TRY(uniqd_list(client, &names, &err));
    if (names.count != 2) ck_abort_msg("the listing is wrong");
    uniqd_listing_free(&names);
    uniqd_job_listing jobs;
    TRY(uniqd_list_jobs(client, &jobs, &err));
    uniqd_job_listing_free(&jobs);
    return uniqd_get_report(client, &(uniqd_report){0}, &err);
}

uniqd_status call_sequence_run(struct call_sequence *sequence) {
    struct workload *workload = &sequence->workload;
    TRY(workload_fill(workload, sequence->address));
    for (enum workload_op op = 0; op < WORKLOAD_OPS; op++) {
        struct job_choice choice =
            whole_job(workload, op, (enum array_kind)(op % ARRAY_KINDS), sequence->on);
        if (sequence->on == UNIQD_ON_CALLER) choice.kind = IN_HOST;
        choice.is_submitted = op % 3 == 1;
        TRY(workload_run(workload, choice));
    }
    TRY(replace_name(sequence));
    return list_and_report(workload->client);
}

void call_sequence_recover(struct call_sequence *sequence) {
    /* One try may find that the connection has ended, and the next that its arrays did too. */
    if (!ALLOW(call_sequence_run(sequence), MAY_BE(LOST) | MAY_BE(HANDLE)) &&
        !ALLOW(call_sequence_run(sequence), MAY_BE(HANDLE)))
        ALLOW(call_sequence_run(sequence), 0);
    workload_close(&sequence->workload);
    sequence->workload = workload_new(STEPS);
}

void call_sequence_free(struct call_sequence *sequence) { workload_close(&sequence->workload); }
