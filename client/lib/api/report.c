/* What the daemon says of itself, and the names of things. */
#include <stdio.h>
#include <stdlib.h>
#include <unistd.h>

#include "client/lib/api/query.h"
#include "client/lib/job/client.h"
#include "client/lib/memory/embedded.h"
#include "proto/model/names.h"
#include "proto/util/error.h"

struct query {
    struct channel *channel;
    Uniqd__Request__KindCase kind;
    Uniqd__Reply **out;
};

/* These take the daemon no time, so they are due at once. */
static uniqd_status attempt_query(void *context, uniqd_error *err) {
    const struct query *query = context;
    return ask_here(query->channel, outgoing_of_kind(query->kind),
                    (struct patience){.deadline = now_us()}, query->out, err);
}

static uniqd_status ask_about_daemon(uniqd_client *client, Uniqd__Request__KindCase kind,
                                     Uniqd__Reply **out, uniqd_error *err) {
    channel_lock(&client->channel);
    const uniqd_status status =
        with_connection(&client->channel, client_patience(client), attempt_query,
                        &(struct query){&client->channel, kind, out}, err);
    channel_unlock(&client->channel);
    return status;
}

uniqd_status uniqd_ping(uniqd_client *client, uniqd_error *err) {
    REQUIRE(client);
    TRY(client_needs_daemon(client, "ping", err));
    return ask_about_daemon(client, UNIQD__REQUEST__KIND_HELLO, NULL, err);
}

struct scrape {
    struct request request;
    struct channel *channel;
    char *text;
};

static void keep_text(struct request *request, struct frame *reply) {
    if (!reply) return;
    char *text = strndup((const char *)reply->payload, reply->payload_size);
    CONTAINER_OF(request, struct scrape, request)->text = text;
    if (!text) request->status = error_set(&request->error, UNIQD_E_NOMEM, "no memory for metrics");
}

static uniqd_status attempt_scrape(void *context, uniqd_error *err) {
    struct scrape *scrape = context;
    struct outgoing outgoing = outgoing_of_kind(UNIQD__REQUEST__KIND_METRICS);
    scrape->request = (struct request){.patience.deadline = now_us(), .on_end = keep_text};
    TRY(channel_send(scrape->channel, &scrape->request, &outgoing, err));
    channel_await_end(scrape->channel, &scrape->request);
    if (scrape->request.status != UNIQD_OK && err) *err = scrape->request.error;
    return scrape->request.status;
}

uniqd_status uniqd_get_metrics(uniqd_client *client, char **out, uniqd_error *err) {
    REQUIRE(client);
    REQUIRE(out);
    TRY(client_needs_daemon(client, "metrics", err));
    struct scrape scrape = {.channel = &client->channel};
    channel_lock(&client->channel);
    const uniqd_status status =
        with_connection(&client->channel, client_patience(client), attempt_scrape, &scrape, err);
    channel_unlock(&client->channel);
    if (status == UNIQD_OK) *out = scrape.text;
    else free(scrape.text);
    return status;
}

static void device_decode(const Uniqd__Device *message, uniqd_device_report *out) {
    *out = (uniqd_device_report){.place = (uniqd_place)message->place,
                                 .gpu = message->gpu,
                                 .lanes = message->lanes,
                                 .memory_used = message->memory_used,
                                 .memory_limit = message->memory_limit,
                                 .jobs_done = message->jobs_done,
                                 .memory_cached = message->memory_cached,
                                 .memory_pinned = message->memory_pinned,
                                 .jobs_queued = message->jobs_queued};
    SET_TEXT(out->name, message->name);
}

static void usage_decode(const Uniqd__Usage *message, uniqd_usage *out) {
    out->uid = message->uid;
    for (size_t i = 0; i < UNIQD_RESOURCE_COUNT; i++) {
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

static uniqd_status report_embedded(uniqd_client *client, uniqd_report *out, uniqd_error *err) {
    struct backend *cpu;
    TRY(embedded_backend(&cpu, err));
    *out = (uniqd_report){.version = UNIQD_VERSION, .pid = (uint32_t)getpid(), .device_count = 1};
    uniqd_error reason;
    client_lacks_daemon(client, "a GPU", &reason);
    SET_TEXT(out->no_gpu_reason, reason.message);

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
    if (client_is_embedded(client)) return report_embedded(client, out, err);
    Uniqd__Reply *reply;
    TRY(ask_about_daemon(client, UNIQD__REQUEST__KIND_REPORT, &reply, err));
    report_decode(reply->report, out);
    reply_free(reply);
    return UNIQD_OK;
}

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

size_t uniqd_type_size(uniqd_type type) { return type_size(type); }
