#include "client/cli/commands/server.h"

#include <stdlib.h>

#include "proto/util/base.h"
#include "proto/util/error.h"

static void describe_place(uniqd_place place, uint32_t gpu, struct properties *properties) {
    add_text(properties, "place", uniqd_place_name(place));
    add_id_if(properties, "gpu", place == UNIQD_ON_GPU, gpu);
}

uniqd_status run_ps(struct invocation *call, uniqd_error *err) {
    const uniqd_job_listing *listing = &call->jobs;
    struct properties *lines;
    TRY(uniqd_list_jobs(call->client, &call->jobs, err));
    TRY(answer_add_parts(&call->answer, "jobs", (unsigned)listing->count, &lines, err));
    call->answer.is_tabular = true;
    for (uint64_t i = 0; i < listing->count; i++) {
        const uniqd_job_entry *job = &listing->entries[i];
        add_id_if(&lines[i], "id", true, job->id);
        add_id_if(&lines[i], "uid", true, job->uid);
        add_id_if(&lines[i], "pid", job->pid, job->pid);
        add_text(&lines[i], "operation", uniqd_operation_name(job->operation));
        add_text(&lines[i], "state", uniqd_job_state_name(job->state));
        describe_place(job->place, job->gpu, &lines[i]);
        add_number(&lines[i], "age_ms", job->age_us / 1000);
        add_number_if(&lines[i], "percent", job->total, 100 * job->done / MAX(job->total, 1));
    }
    add_number(&call->answer.properties, "other_jobs", listing->other_jobs)->detail = true;
    add_number(&call->answer.properties, "other_running", listing->other_running)->detail = true;
    return UNIQD_OK;
}

uniqd_status run_cancel(struct invocation *call, uniqd_error *err) {
    const char *word = call->args.word;
    if (!text_is_digits(word))
        return error_set(err, UNIQD_E_INVALID,
                         "cancel takes the id that 'uniqctl ps' shows, not '%s'",
                         text_shortened(word).text);
    const uint64_t id = strtoull(word, NULL, 10);
    add_number(&call->answer.properties, "cancelled", id)->detail = true;
    return uniqd_cancel_job(call->client, id, err);
}

static void describe_device(const uniqd_device_report *device, struct properties *properties) {
    describe_place(device->place, device->gpu, properties);
    add_text(properties, "name", device->name);
    add_number(properties, "lanes", device->lanes);
    add_number(properties, "memory_used", device->memory_used);
    add_number(properties, "memory_limit", device->memory_limit);
    add_number(properties, "memory_cached", device->memory_cached);
    add_number(properties, "memory_pinned", device->memory_pinned);
    add_number(properties, "jobs_queued", device->jobs_queued);
    add_number(properties, "jobs_done", device->jobs_done);
    add_bool(properties, "is_released", device->is_released);
    add_bool(properties, "is_shared", device->is_shared);
}

/* The others, taken together, have no uid and no limits. */
static void describe_usage(const uniqd_usage *usage, bool is_one_user,
                           struct properties *properties) {
#define AS_LIMIT_KEY(tag, number, name) [number] = name "_limit",
    static const char *const limit_keys[] = {UNIQD_RESOURCES(AS_LIMIT_KEY)};
    _Static_assert(2 * UNIQD_RESOURCE_COUNT < MAX_PROPERTIES, "a user's usage must fit");
    add_number_if(properties, "uid", is_one_user, usage->uid);
    for (uniqd_resource resource = 0; resource < UNIQD_RESOURCE_COUNT; resource++) {
        const uint64_t limit = usage->limit[resource];
        add_number(properties, uniqd_resource_name(resource), usage->used[resource]);
        add_number_if(properties, limit_keys[resource], is_one_user && limit != UNIQD_UNLIMITED,
                      limit);
    }
}

void add_hidden_address(struct invocation *call) {
    const char *hidden = uniqd_hidden_address(call->client);
    if (hidden)
        add_text(&call->answer.properties, "hidden_address", hidden)->detail =
            call->answer.is_tabular;
}

uniqd_status run_status(struct invocation *call, uniqd_error *err) {
    TRY(uniqd_get_report(call->client, &call->report, err));
    const uniqd_report *report = &call->report;
    struct answer *answer = &call->answer;
    add_text(&answer->properties, "address", uniqd_address(call->client));
    add_hidden_address(call);
    add_text(&answer->properties, "version", report->version);
    add_number(&answer->properties, "pid", report->pid);
    add_number(&answer->properties, "uptime_s", report->uptime_s);
    add_number(&answer->properties, "connections", report->connections);
    add_number(&answer->properties, "arrays", report->arrays);
    add_number(&answer->properties, "jobs_active", report->jobs_active);
    add_text(&answer->properties, "no_gpu_reason", report->no_gpu_reason);
    struct properties *devices, *users;
    TRY(answer_add_parts(answer, "devices", report->device_count, &devices, err));
    for (unsigned i = 0; i < report->device_count; i++)
        describe_device(&report->devices[i], &devices[i]);
    if (!report->user_count) return UNIQD_OK;
    TRY(answer_add_parts(answer, "users", report->user_count + 1, &users, err));
    for (unsigned i = 0; i < report->user_count; i++)
        describe_usage(&report->users[i], true, &users[i]);
    describe_usage(&report->others, false, &users[report->user_count]);
    return UNIQD_OK;
}

uniqd_status run_ping(struct invocation *call, uniqd_error *err) {
    const uint64_t start = now_us();
    TRY(uniqd_ping(call->client, err));
    call->round_trip_us = now_us() - start;
    add_text(&call->answer.properties, "address", uniqd_address(call->client));
    add_number(&call->answer.properties, "round_trip_us", call->round_trip_us);
    return UNIQD_OK;
}

uniqd_status run_metrics(struct invocation *call, uniqd_error *err) {
    char *text = NULL;
    TRY(uniqd_get_metrics(call->client, &text, err));
    call->answer.backing = text;
    add_text(&call->answer.properties, "text", text);
    return UNIQD_OK;
}
