#include "client/cli/output/summary_daemon.h"

#include <inttypes.h>

#include "client/cli/output/phrases.h"
#include "client/cli/output/tables.h"

static void put_totals(const struct invocation *call) {
    const struct properties *properties = &call->answer.properties;
    say("%s in %s", text_bytes(property_named(properties, "bytes")->number).text,
        text_counted(property_named(properties, "members")->number, "array").text);
}

void summarize_put(const struct invocation *call) {
    say("Stored @%s: ", args_name(&call->args));
    put_totals(call);
    puts(call->args.given[OPTION_PUBLIC] ? ", which every user can read."
                                         : ", which only you can read.");
}

void summarize_get(const struct invocation *call) {
    say("Saved @%s to %s: ", args_name(&call->args), call->args.given[OPTION_OUTPUT]);
    put_totals(call);
    puts(".");
}

static void summarize_hidden_daemon(const struct invocation *call) {
    const char *hidden = uniqd_hidden_address(call->client);
    if (hidden) printf("The system's daemon has arrays of its own; use --address %s\n", hidden);
}

void summarize_ls(const struct invocation *call) {
    const uniqd_listing *listing = &call->names;
    say("%s at %s", text_counted(listing->count, "name").text, uniqd_address(call->client));
    if (listing->other_arrays)
        say("; other users have %s more, of %s", text_grouped(listing->other_arrays).text,
            text_bytes(listing->other_bytes).text);
    puts(".");
    summarize_hidden_daemon(call);
    tables_print_parts(call->answer.parts, NULL, NULL);
}

void summarize_rm(const struct invocation *call) {
    say("Removed @%s", args_name(&call->args));
    puts(".");
}

void summarize_ps(const struct invocation *call) {
    const uniqd_job_listing *listing = &call->jobs;
    say("%s at %s", text_counted(listing->count, "job").text, uniqd_address(call->client));
    if (listing->other_jobs)
        say("; other users have %s more, %s running", text_grouped(listing->other_jobs).text,
            text_grouped(listing->other_running).text);
    puts(".");
    tables_print_parts(call->answer.parts, NULL, NULL);
}

void summarize_cancel(const struct invocation *call) {
    printf("Job %s has ended.\n", call->args.word);
}

static void summarize_device(const uniqd_device_report *device) {
    if (device->place == UNIQD_ON_GPU) say("  GPU %" PRIu32, device->gpu);
    else say("  CPU");
    say(": %s, %s", device->name,
        text_counted(device->lanes, device->place == UNIQD_ON_GPU ? "stream" : "worker").text);
    if (device->place != UNIQD_ON_CALLER)
        say(", %s of %s used, %s done", text_bytes(device->memory_used).text,
            text_bytes(device->memory_limit).text, text_counted(device->jobs_done, "job").text);
    if (device->memory_cached) say(", %s cached", text_bytes(device->memory_cached).text);
    if (device->memory_pinned) say(", %s pinned", text_bytes(device->memory_pinned).text);
    if (device->place != UNIQD_ON_CALLER)
        say(", %s queued", text_grouped(device->jobs_queued).text);
    if (device->is_released) say("; idle, with its context given back");
    if (device->is_shared) say("; shared with busy programs");
    putchar('\n');
}

void summarize_status(const struct invocation *call) {
    const uniqd_report *report = &call->report;
    const char *address = uniqd_address(call->client);
    if (strcmp(address, "embedded") == 0) {
        say("No daemon is in use: jobs run embedded, in libuniqd %s.", report->version);
    } else {
        const uint64_t minutes = report->uptime_s / 60;
        say("uniqd %s at %s (pid %" PRIu32 ") has been up for %s h %" PRIu64 " min.",
            report->version, address, report->pid, text_grouped(minutes / 60).text, minutes % 60);
        printf("\nIt has %s, %s and %s.", text_counted(report->connections, "connection").text,
               text_counted(report->arrays, "array").text,
               text_counted(report->jobs_active, "active job").text);
    }
    putchar('\n');
    summarize_hidden_daemon(call);
    for (unsigned i = 0; i < report->device_count; i++) summarize_device(&report->devices[i]);
    if (*report->no_gpu_reason) {
        say("  No GPU: %s", report->no_gpu_reason);
        putchar('\n');
    }
    if (report->user_count) tables_print_usage(report);
}

void summarize_ping(const struct invocation *call) {
    say("The daemon at %s answered in %s us.", uniqd_address(call->client),
        text_grouped(call->round_trip_us).text);
    putchar('\n');
}

/* A daemon sends only printable ASCII, but what answers may be no daemon. */
void summarize_metrics(const struct invocation *call) {
    for (const char *at = property_named(&call->answer.properties, "text")->text; *at; at++)
        putchar(*at == '\n' || (*at >= ' ' && *at <= '~') ? *at : '?');
}
