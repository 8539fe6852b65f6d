/* Listing and cancelling the jobs of any connection. */
#include <stdlib.h>

#include "client/lib/api/query.h"
#include "proto/util/error.h"

static uniqd_status take_jobs(uniqd_job_listing *listing, const Uniqd__Jobs *page,
                              uniqd_error *err) {
    void *entries = listing->entries;
    TRY(list_grow(&entries, listing->count, page->n_entries, sizeof(uniqd_job_entry), err));
    listing->entries = entries;
    for (size_t i = 0; i < page->n_entries; i++) {
        const Uniqd__JobEntry *job = page->entries[i];
        listing->entries[listing->count++] =
            (uniqd_job_entry){.id = job->id,
                              .operation = (uniqd_operation)job->operation,
                              .uid = job->uid,
                              .pid = job->pid,
                              .place = (uniqd_place)job->place,
                              .gpu = job->gpu,
                              .state = (uniqd_job_state)job->state,
                              .age_us = job->age_us,
                              .done = job->done,
                              .total = job->total};
    }
    listing->other_jobs = page->other_jobs;
    listing->other_running = page->other_running;
    return UNIQD_OK;
}

uniqd_status uniqd_list_jobs(uniqd_client *client, uniqd_job_listing *out, uniqd_error *err) {
    REQUIRE(client);
    REQUIRE(out);
    TRY(client_needs_daemon(client, "listing jobs", err));
    uniqd_job_listing listing = {0};
    struct outgoing outgoing = outgoing_of_kind(UNIQD__REQUEST__KIND_LIST_JOBS);
    for (bool more = true; more;) {
        outgoing.message.list_jobs = listing.count ? listing.entries[listing.count - 1].id : 0;
        Uniqd__Reply *reply = NULL;
        uniqd_status status = inquire(client, outgoing, &reply, err);
        if (status == UNIQD_OK) status = take_jobs(&listing, reply->jobs, err);
        more = status == UNIQD_OK && reply->jobs->more && reply->jobs->n_entries;
        reply_free(reply);
        if (status == UNIQD_OK) continue;
        uniqd_job_listing_free(&listing);
        return status;
    }
    *out = listing;
    return UNIQD_OK;
}

void uniqd_job_listing_free(uniqd_job_listing *listing) {
    if (!listing) return;
    free(listing->entries);
    *listing = (uniqd_job_listing){0};
}

uniqd_status uniqd_cancel_job(uniqd_client *client, uint64_t id, uniqd_error *err) {
    REQUIRE(client);
    TRY(client_needs_daemon(client, "cancelling a job by its id", err));
    struct outgoing outgoing = outgoing_of_kind(UNIQD__REQUEST__KIND_CANCEL_JOB);
    outgoing.message.cancel_job = id;
    return inquire(client, outgoing, NULL, err);
}
