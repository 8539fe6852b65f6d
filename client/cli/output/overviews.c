/* The sentences about whole containers, files and the daemon. */
#include <inttypes.h>

#include "client/cli/output/grid.h"
#include "client/cli/output/saying.h"
#include "client/cli/output/sentences.h"
#include "client/cli/output/tables.h"
#include "proto/util/base.h"

enum { MEMBERS_ON_A_TERMINAL = 50 };

static void list_members(const struct invocation *call, bool with_bars) {
    const bool is_limited = call->request.given[OPTION_LIMIT];
    const struct parts *table = call->answer.parts;
    if (table->most)
        tables_print_parts(table, is_limited ? table->most : MEMBERS_ON_A_TERMINAL, with_bars);
}

static struct phrase members(const struct invocation *call, uint64_t count) {
    return text_counted(count, call->containers[SOURCE_A].format->noun);
}

static void say_total(const struct invocation *call) {
    say("%s of %s ", text_grouped(call->result.count).text,
        text_grouped(call->members.elements).text);
    say_test(call, call->result.count == 1);
    say(", in %s of %s", text_grouped(call->members.with_hits).text,
        members(call, call->members.asked).text);
}

void tell_member_counts(const struct invocation *call) {
    if (call->members.unanswered)
        say("There is no total, as %s could not be counted",
            members(call, call->members.unanswered).text);
    else say_total(call);
    conclude(call);
    /* Where a listing would be cut, it leaves out the members with no match. */
    const struct parts *table = call->answer.parts;
    if (table->count > MEMBERS_ON_A_TERMINAL && !call->request.given[OPTION_LIMIT])
        for (struct facts *line = table->items; line < table->items + table->count; line++)
            line->is_routine = fact_named(line, "count")->kind == FACT_NUMBER &&
                               !fact_named(line, "count")->number;
    list_members(call, true);
}

void tell_member_values(const struct invocation *call) {
    say("The distinct values in %s", members(call, call->members.asked).text);
    conclude(call);
    const struct parts *table = call->answer.parts;
    if (!parts_have_listings(table)) {
        list_members(call, true);
        return;
    }
    for (const struct facts *line = table->items; line < table->items + table->count; line++) {
        const char *note = fact_named(line, "note")->text;
        putchar('\n');
        if (!line->listing) say("%s.", note);
        else
            say("%s: %s in %s.", fact_named(line, "name")->text,
                text_counted(fact_named(line, "count")->number, "distinct value").text,
                text_counted(fact_named(line, "length")->number, "element").text);
        putchar('\n');
        if (line->listing) tables_print_listing(line->listing);
    }
}

void tell_member_differences(const struct invocation *call) {
    const uint64_t differing = call->members.with_hits;
    if (differing)
        say("%s of %s %s between %s (A) and %s (B)", text_grouped(differing).text,
            members(call, call->members.asked).text, differing == 1 ? "differs" : "differ",
            call->containers[SOURCE_A].name.text, call->containers[SOURCE_B].name.text);
    else
        say("The two are equal%s, with %s each",
            call->request.rtol || call->request.atol ? " within the tolerance" : "",
            members(call, call->members.asked).text);
    conclude(call);
    list_members(call, false);
}

void tell_members(const struct invocation *call) {
    const struct container *container = &call->containers[SOURCE_A];
    say("%s holds %s", container->name.text, members(call, container->count).text);
    if (fact_named(&call->answer.facts, "count")->kind == FACT_NUMBER)
        say(", with %s", text_counted(call->members.elements, "element").text);
    puts(".");
    list_members(call, false);
}

void tell_info(const struct invocation *call) {
    const struct array *array = &call->inputs[SOURCE_A];
    const struct layout *layout = &array->layout;
    say("%s holds %s of %s in shape %s", array->name.text,
        text_counted(array->length, layout->is_record ? "record" : "element").text,
        layout->is_record ? text_counted(layout->count, "field").text
                          : field_type_name(layout->fields),
        shape_text(&array->shape).text);
    printf(": %s, %s order%s.\n", text_bytes(array_data_bytes(array)).text,
           array->order == ORDER_F ? "Fortran" : "C",
           layout_is_big_endian(layout) ? ", big-endian" : "");
    for (unsigned i = 0; layout->is_record && i < layout->count; i++) {
        const struct field *field = &layout->fields[i];
        say("  %s: %s", field->name, field_type_name(field));
        if (*field->axes) say("[%s]", field->axes);
        puts(field->unsupported ? " (not supported)" : "");
    }
}

static void say_totals(const struct invocation *call) {
    const struct facts *facts = &call->answer.facts;
    say("%s in %s", text_bytes(fact_named(facts, "bytes")->number).text,
        text_counted(fact_named(facts, "members")->number, "array").text);
}

void tell_put(const struct invocation *call) {
    say("Stored @%s: ", request_name(&call->request));
    say_totals(call);
    puts(call->request.given[OPTION_PUBLIC] ? ", which every user can read."
                                            : ", which only you can read.");
}

void tell_get(const struct invocation *call) {
    say("Saved @%s to %s: ", request_name(&call->request), call->request.given[OPTION_OUTPUT]);
    say_totals(call);
    puts(".");
}

static void tell_hidden_daemon(const struct invocation *call) {
    const char *hidden = uniqd_hidden_address(call->client);
    if (hidden) printf("The system's daemon has arrays of its own; use --address %s\n", hidden);
}

void tell_ls(const struct invocation *call) {
    const uniqd_listing *listing = &call->names;
    say("%s at %s", text_counted(listing->count, "name").text, uniqd_address(call->client));
    if (listing->other_arrays)
        say("; other users have %s more, of %s", text_grouped(listing->other_arrays).text,
            text_bytes(listing->other_bytes).text);
    puts(".");
    tell_hidden_daemon(call);
    tables_print_parts(call->answer.parts, UINT64_MAX, false);
}

void tell_rm(const struct invocation *call) {
    say("Removed @%s", request_name(&call->request));
    puts(".");
}

void tell_ps(const struct invocation *call) {
    const uniqd_job_listing *listing = &call->jobs;
    say("%s at %s", text_counted(listing->count, "job").text, uniqd_address(call->client));
    if (listing->other_jobs)
        say("; other users have %s more, %s running", text_grouped(listing->other_jobs).text,
            text_grouped(listing->other_running).text);
    puts(".");
    tables_print_parts(call->answer.parts, UINT64_MAX, false);
}

void tell_cancel(const struct invocation *call) {
    printf("Job %s has ended.\n", call->request.word);
}

static void tell_device(const uniqd_device_report *device) {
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
    putchar('\n');
}

/* For each user a line of what is used and one of the limits, and then one for the others. */
static const char *usage_cell(const void *context, uint64_t line, unsigned column) {
    static struct phrase cell;
    const uniqd_report *report = context;
    const bool is_user = line / 2 < report->user_count, is_limit = line % 2;
    const uniqd_usage *usage = is_user ? &report->users[line / 2] : &report->others;
    if (!column) {
        snprintf(cell.text, sizeof cell.text, "uid %" PRIu32, usage->uid);
        return is_limit ? "  limit" : is_user ? cell.text : "others";
    }
    const uniqd_resource resource = column - 1;
    const uint64_t amount = (is_limit ? usage->limit : usage->used)[resource];
    cell = (text_ends_with(uniqd_resource_name(resource), "_bytes") ? text_bytes
                                                                    : text_grouped)(amount);
    return amount == UNIQD_UNLIMITED ? "none" : cell.text;
}

static void tell_usage(const uniqd_report *report) {
    struct grid grid = {2 * report->user_count + 1, 1, {{"user", true}}, usage_cell, report};
    for (uniqd_resource resource = 0; resource < UNIQD_RESOURCE_COUNT; resource++)
        grid.columns[grid.count++].title = uniqd_resource_name(resource);
    putchar('\n');
    grid_print(&grid);
}

void tell_status(const struct invocation *call) {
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
    tell_hidden_daemon(call);
    for (unsigned i = 0; i < report->device_count; i++) tell_device(&report->devices[i]);
    if (*report->no_gpu_reason) {
        say("  No GPU: %s", report->no_gpu_reason);
        putchar('\n');
    }
    if (report->user_count) tell_usage(report);
}

void tell_ping(const struct invocation *call) {
    say("The daemon at %s answered in %s us.", uniqd_address(call->client),
        text_grouped(call->round_trip_us).text);
    putchar('\n');
}

/* A daemon sends only printable ASCII, but what answers may be no daemon. */
void tell_metrics(const struct invocation *call) {
    for (const char *at = fact_named(&call->answer.facts, "text")->text; *at; at++)
        putchar(*at == '\n' || (*at >= ' ' && *at <= '~') ? *at : '?');
}
