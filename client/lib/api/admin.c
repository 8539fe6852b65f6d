/* Calls about the daemon itself: ping, metrics, tokens, its report, and the jobs of any connection.
 */
#include <stdlib.h>
#include <unistd.h>

#include "client/lib/api/common.h"
#include "client/lib/memory/embedded.h"

uniqd_status uniqd_ping(uniqd_client *client, uniqd_error *err) {
    REQUIRE(client);
    TRY(client_needs_daemon(client, "ping", err));
    return client_query(client, outgoing_of_kind(UNIQD__REQUEST__KIND_HELLO), NULL, err);
}

static uniqd_status query_text(uniqd_client *client, struct outgoing outgoing, char **out,
                               uniqd_error *err) {
    char *text = NULL;
    outgoing.reply_text = &text;
    const uniqd_status status = client_query(client, outgoing, NULL, err);
    if (status == UNIQD_OK) *out = text;
    else free(text);
    return status;
}

uniqd_status uniqd_get_metrics(uniqd_client *client, char **out, uniqd_error *err) {
    REQUIRE(client);
    REQUIRE(out);
    TRY(client_needs_daemon(client, "metrics", err));
    return query_text(client, outgoing_of_kind(UNIQD__REQUEST__KIND_METRICS), out, err);
}

uniqd_status uniqd_add_token(uniqd_client *client, const char *user, char **out, uniqd_error *err) {
    REQUIRE(client);
    REQUIRE(user);
    REQUIRE(out);
    TRY(client_needs_daemon(client, "adding a token", err));
    struct outgoing outgoing = outgoing_of_kind(UNIQD__REQUEST__KIND_ADD_TOKEN);
    outgoing.message.add_token = text_encode(user);
    return query_text(client, outgoing, out, err);
}

uniqd_status uniqd_revoke_tokens(uniqd_client *client, const char *user, uniqd_error *err) {
    REQUIRE(client);
    REQUIRE(user);
    TRY(client_needs_daemon(client, "revoking tokens", err));
    struct outgoing outgoing = outgoing_of_kind(UNIQD__REQUEST__KIND_REVOKE_TOKENS);
    outgoing.message.revoke_tokens = text_encode(user);
    return client_query(client, outgoing, NULL, err);
}

/* The report */

static void device_decode(const Uniqd__Device *message, uniqd_device_report *out) {
    *out = (uniqd_device_report){.place = (uniqd_place)message->place,
                                 .gpu = message->gpu,
                                 .lanes = message->lanes,
                                 .memory_used = message->memory_used,
                                 .memory_limit = message->memory_limit,
                                 .jobs_done = message->jobs_done,
                                 .memory_cached = message->memory_cached,
                                 .memory_pinned = message->memory_pinned,
                                 .jobs_queued = message->jobs_queued,
                                 .is_released = message->is_released,
                                 .is_shared = message->is_shared};
    SET_TEXT(out->name, message->name);
}

static void usage_decode(const Uniqd__Usage *message, uniqd_usage *out) {
    out->uid = message->uid;
    for (size_t i = 0; i < UNIQD_MAX_RESOURCES; i++) {
        out->used[i] = i < message->n_used ? message->used[i] : 0;
        out->limit[i] = i < message->n_limit ? message->limit[i] : UNIQD_UNLIMITED;
    }
}

static void report_decode(const Uniqd__Report *message, uniqd_report *out) {
    *out = (uniqd_report){.pid = message->pid,
                          .uptime_s = message->uptime_s,
                          .connections = message->connections,
                          .arrays = message->arrays,
                          .jobs_active = message->jobs_active,
                          .device_count = (uint32_t)MIN(message->n_devices, UNIQD_MAX_DEVICES)};
    SET_TEXT(out->version, message->version);
    SET_TEXT(out->no_gpu_reason, message->no_gpu_reason);
    for (uint32_t i = 0; i < out->device_count; i++)
        device_decode(message->devices[i], &out->devices[i]);
    out->user_count = (uint32_t)MIN(message->n_users, UNIQD_MAX_REPORTED_USERS);
    for (uint32_t i = 0; i < out->user_count; i++) usage_decode(message->users[i], &out->users[i]);
    if (message->others) usage_decode(message->others, &out->others);
}

static uniqd_status report_embedded(uniqd_client *client, const char *why, uniqd_report *out,
                                    uniqd_error *err) {
    struct backend *cpu;
    TRY(embedded_backend(&cpu, err));
    *out = (uniqd_report){.version = UNIQD_VERSION, .pid = (uint32_t)getpid(), .device_count = 1};
    SET_TEXT(out->no_gpu_reason, why);

    uniqd_device_report *device = &out->devices[0];
    *device = (uniqd_device_report){
        .place = UNIQD_ON_CALLER, .lanes = cpu->streams, .memory_limit = cpu->memory_bytes};
    SET_TEXT(device->name, cpu->name);
    channel_lock(&client->channel);
    const struct region *region;
    TAILQ_FOREACH (region, &client->regions.all, entry) {
        out->arrays++;
        device->memory_used += region->bytes;
    }
    channel_unlock(&client->channel);
    return UNIQD_OK;
}

uniqd_status uniqd_get_report(uniqd_client *client, uniqd_report *out, uniqd_error *err) {
    REQUIRE(client);
    REQUIRE(out);
    uniqd_error why;
    if (client_needs_daemon(client, "a GPU", &why) != UNIQD_OK)
        return report_embedded(client, why.message, out, err);
    Uniqd__Reply *reply;
    TRY(client_query(client, outgoing_of_kind(UNIQD__REQUEST__KIND_REPORT), &reply, err));
    report_decode(reply->report, out);
    reply_free(reply);
    return UNIQD_OK;
}

/* Jobs */

static uniqd_status append_jobs(uniqd_job_listing *listing, const Uniqd__Jobs *page,
                                uniqd_error *err) {
    void *entries = listing->entries;
    TRY(vector_reserve(&entries, listing->count, page->n_entries, sizeof(uniqd_job_entry), err));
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
        uniqd_status status = client_query(client, outgoing, &reply, err);
        if (status == UNIQD_OK) status = append_jobs(&listing, reply->jobs, err);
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
    return client_query(client, outgoing_with_id(UNIQD__REQUEST__KIND_CANCEL_JOB, id), NULL, err);
}

/* The names of the values in reports */

static const char *or_unknown(const char *name) { return name ? name : "unknown"; }

const char *uniqd_version(void) { return UNIQD_VERSION; }

const char *uniqd_status_name(uniqd_status status) { return or_unknown(status_name(status)); }

const char *uniqd_place_name(uniqd_place place) { return or_unknown(place_name(place)); }

const char *uniqd_operation_name(uniqd_operation operation) {
    return or_unknown(operation_name(operation));
}

const char *uniqd_job_state_name(uniqd_job_state state) {
    return or_unknown(job_state_name(state));
}

const char *uniqd_resource_name(uniqd_resource resource) {
    return or_unknown(resource_name(resource));
}

const char *uniqd_type_name(uniqd_type type) { return or_unknown(type_name(type)); }

const char *uniqd_time_base_name(uniqd_time_base base) { return or_unknown(time_base_name(base)); }

size_t uniqd_type_size(uniqd_type type) { return type_size(type); }
