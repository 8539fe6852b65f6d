#include "client/cli/output/summary.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>
#include <string.h>

#include "client/cli/output/statistics.h"
#include "client/cli/output/tables.h"
#include "proto/util/base.h"

/* printf() that escapes control characters, as its arguments may come from a file. */
__attribute__((format(printf, 1, 2))) static void put(const char *format, ...) {
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    text_put(stdout, text);
}

static void put_position(const struct invocation *call, uint64_t index) {
    const struct array_shape *shape = &call->inputs[INPUT_A].shape;
    put("index %s", text_grouped(index).text);
    if (shape->rank < 2) return;
    const struct array_shape position = shape_locate(shape, call->args.order, index);
    put(", position %s", shape_text(&position).text);
}

static void put_element(const struct invocation *call, enum input_id source, uint64_t index) {
    element_put(stdout, &call->inputs[source], index, STYLE_HUMAN);
}

static bool may_be_missing(const struct array *array) {
    for (unsigned i = 0; i < array->layout.count; i++)
        if (field_is_time(&array->layout.fields[i]) ||
            (array->columns && array_column(array, i)->missing.view.type))
            return true;
    return false;
}

/* What isnan() is true of. */
static const char *nan_name(const struct invocation *call) {
    const struct array *a = &call->inputs[INPUT_A];
    if (!may_be_missing(a) && !may_be_missing(&call->inputs[INPUT_B]))
        return call->has_containers && call_reads_table(call) ? "NaN or missing" : "NaN";
    return a->layout.is_record || field_is_float(a->layout.fields) ? "NaN or missing" : "missing";
}

/* "are non-zero", "equals 7" */
static void put_predicate(const struct invocation *call, bool singular) {
    const struct cli_args *args = &call->args;
    const char *value = args->given[OPTION_VALUE], *where = args->given[OPTION_WHERE];
    if (where)
        put("%s %.200s%s", singular ? "satisfies" : "satisfy", where,
            strlen(where) > 200 ? "..." : "");
    else if (args_has_set(args))
        put("%s %s %s", singular ? "is" : "are", args_inverts(args) ? "not in" : "in",
            call->inputs[INPUT_B].name.text);
    else if (value && !call->seeks_nan)
        put("%s %s", singular ? "equals" : "equal", text_shortened(value).text);
    else
        put("%s %s", singular ? "is" : "are",
            value                                              ? nan_name(call)
            : layout_text_count(&call->inputs[INPUT_A].layout) ? "non-empty"
                                                               : "non-zero");
}

/* Ends the first sentence, with where the job ran. */
static void end_sentence(const struct invocation *call) {
    const char *path = call->args.given[OPTION_OUTPUT];
    if (path) put(", saved to %s", text_shortened(path).text);
    switch (call->result.ran_on) {
    case UNIQD_ON_GPU: printf(" (ran on GPU %" PRIu32 ").\n", call->result.gpu); break;
    case UNIQD_ON_CPU: puts(" (ran on the daemon's CPU)."); break;
    case UNIQD_ON_CALLER: puts(" (ran in the caller)."); break;
    default: puts(".");
    }
}

static void end_and_list(const struct invocation *call) {
    end_sentence(call);
    tables_print_listing(&call->answer);
}

static struct short_text all_elements(const struct invocation *call) {
    const struct array *array = &call->inputs[INPUT_A];
    if (call->lists_table_rows) return text_counted(array->length, "row");
    return text_counted(array->length, array->layout.is_record ? "record" : "element");
}

static void put_rows(const struct invocation *call) {
    const struct answer_column *counts = answer_column(&call->answer, ROLE_ROW_COUNTS);
    if (counts) put(", over %s", text_counted(counts->array.length, "row").text);
}

/* 3 of 68 rows, followed by the verb that agrees. */
static void put_rows_with_hits(const struct invocation *call, const char *one, const char *many) {
    const struct answer_column *indices = answer_column(&call->answer, ROLE_ROW_INDICES);
    const uint64_t rows = indices->array.length;
    uint64_t hits = 0;
    for (uint64_t row = 0; row < rows; row++) hits += column_numbers(indices)[row] >= 0;
    put("%s of %s %s", text_grouped(hits).text, text_counted(rows, "row").text,
        hits == 1 || rows == 1 ? one : many);
}

/* 3 of 68 (4.41%); gives whether the verb is to be singular. */
static bool put_share(uint64_t part, uint64_t whole) {
    put("%s of %s ", text_grouped(part).text, text_grouped(whole).text);
    if (part && part < whole) put("(%s) ", percent_text(100 * (double)part / (double)whole).text);
    return part == 1 || whole == 1;
}

void summarize_count(const struct invocation *call) {
    const bool singular = put_share(call->result.count, call->inputs[INPUT_A].length);
    put_predicate(call, singular);
    if (call->nans) put(", %s of them NaN", text_grouped(call->nans).text);
    put_rows(call);
    end_and_list(call);
}

static void put_found(const struct invocation *call) {
    if (!call->result.found || args_has_rows(&call->args)) return;
    if (call->args.given[OPTION_VALUE]) {
        put(" is at ");
    } else {
        put(" is ");
        put_element(call, INPUT_A, call->result.index);
        put(", at ");
    }
    put_position(call, call->result.index);
}

static void put_sought(const struct invocation *call) {
    if (args_has_rows(&call->args))
        put_rows_with_hits(call, "has an element that ", "have an element that ");
    else if (call->result.found) put("The first element that ");
    else put("None of %s ", all_elements(call).text);
}

void summarize_find(const struct invocation *call) {
    put_sought(call);
    put_predicate(call, true);
    put_found(call);
    end_and_list(call);
}

static void put_pair(const struct invocation *call, uint64_t index) {
    put_position(call, index);
    const struct array *a = &call->inputs[INPUT_A], *b = &call->inputs[INPUT_B];
    if (index == a->length || index == b->length) {
        put(", where %s ends", index == a->length ? a->name.text : b->name.text);
        return;
    }
    for (enum input_id source = INPUT_A; source <= INPUT_B; source++) {
        put(source == INPUT_A ? ": " : ", ");
        put_element(call, source, index);
        put(" in %s", call->inputs[source].name.text);
    }
}

static void put_shapes(const struct invocation *call) {
    const struct array *a = &call->inputs[INPUT_A], *b = &call->inputs[INPUT_B];
    put("The shapes differ: %s is %s and %s is %s", a->name.text, shape_text(&a->shape).text,
        b->name.text, shape_text(&b->shape).text);
}

static void put_equal(const struct invocation *call) {
    const struct cli_args *args = &call->args;
    const char *how = args->rtol || args->atol ? "equal within the tolerance" : "equal";
    put("The arrays are %s, with %s each", args->given[OPTION_SAME] ? "the same by --same" : how,
        all_elements(call).text);
}

void summarize_equal(const struct invocation *call) {
    if (args_has_rows(&call->args)) {
        put_rows_with_hits(call, "differs", "differ");
    } else if (call->result.found) {
        put("The arrays first differ at ");
        put_pair(call, call->result.index);
    } else {
        (call->result.equal ? put_equal : put_shapes)(call);
    }
    end_and_list(call);
}

static void summarize_largest(const struct invocation *call, const char *kind, double error,
                              uint64_t index) {
    if (index >= call->inputs[INPUT_A].length) return;
    put("The largest %s error is %.6g, at ", kind, error);
    put_pair(call, index);
    puts(".");
}

static void summarize_differences(const struct invocation *call) {
    const uniqd_result *result = &call->result;
    put("The first is at ");
    put_pair(call, result->index);
    puts(".");
    if (!measures_of(&call->inputs[INPUT_A].layout)) return;
    summarize_largest(call, "absolute", result->max_abs, result->max_abs_index);
    if (!layout_date_count(&call->inputs[INPUT_A].layout))
        summarize_largest(call, "relative", result->max_rel, result->max_rel_index);
}

/* They cover the pairs within the tolerance too, so there may be some where nothing differs. */
static void summarize_statistics(const struct invocation *call, enum measures measures,
                                 const uniqd_result *result) {
    if (call->args.given[OPTION_COUNT] || !measures || !result->finite || result->rmse == 0) return;
    put("Over %s:", text_counted(result->finite, "finite pair").text);
    if (measures > MEASURES_DATES) put(" rel_l2 %s,", magnitude_text(result->rel_l2).text);
    put(" mean_abs %s, rmse %s", magnitude_text(result->mean_abs).text,
        magnitude_text(result->rmse).text);
    if (measures > MEASURES_DATES && !isnan(result->cosine)) put(", cosine %.6f", result->cosine);
    if (measures == MEASURES_ALL && result->max_ulps != UNIQD_NO_ULPS)
        put(", max_ulps %s", text_grouped(result->max_ulps).text);
    puts(".");
}

void summarize_diff(const struct invocation *call) {
    const uniqd_result *result = &call->result;
    if (call->shapes_differ) {
        put_shapes(call);
    } else if (result->equal) {
        put_equal(call);
    } else {
        put("%s", put_share(result->count, call->inputs[INPUT_A].length) ? "differs" : "differ");
        if (result->nans)
            put(", %s of them with a %s%s", text_grouped(result->nans).text, nan_name(call),
                strcmp(nan_name(call), "NaN") == 0 ? "" : " value");
    }
    put_rows(call);
    end_sentence(call);
    if (result->found && !call->args.given[OPTION_COUNT]) summarize_differences(call);
    if (!call->shapes_differ)
        summarize_statistics(call, measures_of(&call->inputs[INPUT_A].layout), result);
    tables_print_listing(&call->answer);
}

void summarize_adjacent_find(const struct invocation *call) {
    const char *same = call->args.given[OPTION_SAME];
    put_sought(call);
    if (same) put("satisfies %s with the next", text_shortened(same).text);
    else put("is the same as the next");
    put_found(call);
    end_and_list(call);
}

static void put_min_count(const struct cli_args *args) {
    if (args->min_count > 1) put(" with a count of %s or more", text_grouped(args->min_count).text);
}

static void summarize_groups(const struct invocation *call, const char *noun, const char *most) {
    const struct cli_args *args = &call->args;
    put("%s", text_counted(call->result.count, noun).text);
    if (args->min_length > 1) put(" of %s or more", text_grouped(args->min_length).text);
    put_min_count(args);
    put(" in %s", args->given[OPTION_WHOLE_ROWS] ? text_counted(call->whole_rows, "row").text
                                                 : all_elements(call).text);
    put_rows(call);
    const uint64_t top = MIN(args->top, call->result.count);
    if (top > 1) put("; the %s %s", text_grouped(top).text, most);
    if (top == 1) put("; the %s", most);
    if (top && args_has_rows(args)) put(" of each");
    end_and_list(call);
}

void summarize_unique(const struct invocation *call) { summarize_groups(call, "run", "longest"); }

void summarize_distinct(const struct invocation *call) {
    const bool of_rows = call->args.given[OPTION_WHOLE_ROWS] || call->lists_table_rows;
    summarize_groups(call, of_rows ? "distinct row" : "distinct value", "commonest");
}

void summarize_bincount(const struct invocation *call) {
    put("%s for %s", text_counted(call->answer.bins, "bin").text, all_elements(call).text);
    if (args_has_rows(&call->args)) put(", in each row");
    end_and_list(call);
}

/* Containers, files and the daemon */

static const struct printed_column count_columns[] = {{.key = "name"},
                                                      {.key = "count"},
                                                      {"length", .spare = 1},
                                                      {.key = "percent"},
                                                      {"count", 2, .is_bar = true},
                                                      {.key = "note"},
                                                      {0}};
static const struct printed_column value_columns[] = {
    {.key = "name"},   {.key = "count"}, {"count", 1, .is_bar = true},
    {.key = "length"}, {.key = "note"},  {0}};
static const struct printed_column difference_columns[] = {
    {.key = "name"},          {.key = "status"},
    {.key = "count"},         {"length", .spare = 2},
    {"index", .spare = 6},    {"position", .spare = 7},
    {.key = "rel_l2"},        {"max_abs", .spare = 1},
    {"max_rel", .spare = 10}, {"mean_abs", .spare = 9},
    {"rmse", .spare = 8},     {"cosine", .spare = 4},
    {"max_ulps", .spare = 5}, {.key = "nans"},
    {"note", .spare = 3},     {0}};

static void list_members(const struct invocation *call, const struct printed_column *columns) {
    if (call->answer.parts->most)
        tables_print_parts(call->answer.parts, columns, call->args.given[OPTION_SORT]);
}

static struct short_text members(const struct invocation *call, uint64_t count) {
    return text_counted(count, call->containers[INPUT_A].format->noun);
}

static void put_total(const struct invocation *call) {
    put_share(call->result.count, call->members.elements);
    put_predicate(call, call->result.count == 1);
    put(", in %s of %s", text_grouped(call->members.with_hits).text,
        members(call, call->members.asked).text);
}

void summarize_member_counts(const struct invocation *call) {
    if (call->members.unanswered)
        put("There is no total, as %s could not be counted",
            members(call, call->members.unanswered).text);
    else put_total(call);
    end_sentence(call);
    /* Where a listing would be cut, it leaves out the members with no match. */
    const struct parts *table = call->answer.parts;
    if (table->count > table->most && !call->args.given[OPTION_LIMIT])
        for (struct properties *line = table->items; line < table->items + table->count; line++)
            line->is_json_only = property_named(line, "count")->kind == PROPERTY_NUMBER &&
                                 !property_named(line, "count")->number;
    list_members(call, count_columns);
}

void summarize_member_values(const struct invocation *call) {
    put("The distinct values");
    put_min_count(&call->args);
    put(" in %s", members(call, call->members.asked).text);
    end_sentence(call);
    const struct parts *table = call->answer.parts;
    if (!parts_have_listings(table)) {
        list_members(call, value_columns);
        return;
    }
    for (const struct properties *line = table->items; line < table->items + table->count; line++) {
        const char *note = property_named(line, "note")->text;
        putchar('\n');
        if (!line->listing) put("%s.", note);
        else
            put("%s: %s in %s.", property_named(line, "name")->text,
                text_counted(property_named(line, "count")->number, "distinct value").text,
                text_counted(property_named(line, "length")->number, "element").text);
        putchar('\n');
        if (line->listing) tables_print_listing(line->listing);
    }
}

void summarize_member_differences(const struct invocation *call) {
    const uint64_t differing = call->members.with_hits;
    if (differing)
        put("%s of %s %s between %s (A) and %s (B)", text_grouped(differing).text,
            members(call, call->members.asked).text, differing == 1 ? "differs" : "differ",
            call->containers[INPUT_A].name.text, call->containers[INPUT_B].name.text);
    else
        put("The two are equal%s, with %s each",
            call->args.rtol || call->args.atol ? " within the tolerance" : "",
            members(call, call->members.asked).text);
    const uint64_t ignored = call->answer.parts->count - call->members.asked;
    if (ignored) put(", leaving out %s that only one has", text_grouped(ignored).text);
    end_sentence(call);
    if (*call->members.cause.message) {
        put("They %s", call->members.cause.message);
        putchar('\n');
    }
    if (call->members.retyped)
        printf("The type differs in %s; --ignore-types compares the values alone.\n",
               text_grouped(call->members.retyped).text);
    summarize_statistics(call, MEASURES_ALL, &call->members.total);
    list_members(call, difference_columns);
}

void summarize_members(const struct invocation *call) {
    const struct container *container = &call->containers[INPUT_A];
    put("%s holds %s", container->name.text, members(call, container->count).text);
    if (call->answer.parts->count < container->count)
        put("; the patterns choose %s", text_grouped(call->answer.parts->count).text);
    if (property_named(&call->answer.properties, "count")->kind == PROPERTY_NUMBER)
        put(", with %s", text_counted(call->members.elements, "element").text);
    puts(".");
    list_members(call, NULL);
}

void summarize_info(const struct invocation *call) {
    const struct array *array = &call->inputs[INPUT_A];
    const struct layout *layout = &array->layout;
    put("%s holds %s of %s in shape %s", array->name.text,
        text_counted(array->length, layout->is_record ? "record" : "element").text,
        layout->is_record ? text_counted(layout->count, "field").text
                          : field_type_name(layout->fields),
        shape_text(&array->shape).text);
    printf(": %s, %s order%s.\n", text_bytes(array_data_bytes(array)).text,
           array->order == ORDER_F ? "Fortran" : "C",
           layout_is_big_endian(layout) ? ", big-endian" : "");
    for (unsigned i = 0; layout->is_record && i < layout->count; i++) {
        const struct field *field = &layout->fields[i];
        put("  %s: %s", field->name, field_type_name(field));
        if (*field->axes) put("[%s]", field->axes);
        puts(field->unsupported ? " (not supported)" : "");
    }
}

static void put_totals(const struct invocation *call) {
    const struct properties *properties = &call->answer.properties;
    put("%s in %s", text_bytes(property_named(properties, "bytes")->number).text,
        text_counted(property_named(properties, "members")->number, "array").text);
}

void summarize_put(const struct invocation *call) {
    put("Stored @%s: ", args_name(&call->args));
    put_totals(call);
    puts(call->args.given[OPTION_PUBLIC] ? ", which every user can read."
                                         : ", which only you can read.");
}

void summarize_get(const struct invocation *call) {
    put("Saved @%s to %s: ", args_name(&call->args), call->args.given[OPTION_OUTPUT]);
    put_totals(call);
    puts(".");
}

static void summarize_hidden_daemon(const struct invocation *call) {
    const char *hidden = uniqd_hidden_address(call->client);
    if (hidden) printf("The system's daemon has arrays of its own; use --address %s\n", hidden);
}

void summarize_ls(const struct invocation *call) {
    const uniqd_listing *listing = &call->names;
    put("%s at %s", text_counted(listing->count, "name").text, uniqd_address(call->client));
    if (listing->other_arrays)
        put("; other users have %s more, of %s", text_grouped(listing->other_arrays).text,
            text_bytes(listing->other_bytes).text);
    puts(".");
    summarize_hidden_daemon(call);
    tables_print_parts(call->answer.parts, NULL, NULL);
}

void summarize_rm(const struct invocation *call) {
    put("Removed @%s", args_name(&call->args));
    puts(".");
}

void summarize_ps(const struct invocation *call) {
    const uniqd_job_listing *listing = &call->jobs;
    put("%s at %s", text_counted(listing->count, "job").text, uniqd_address(call->client));
    if (listing->other_jobs)
        put("; other users have %s more, %s running", text_grouped(listing->other_jobs).text,
            text_grouped(listing->other_running).text);
    puts(".");
    tables_print_parts(call->answer.parts, NULL, NULL);
}

void summarize_cancel(const struct invocation *call) {
    printf("Job %s has ended.\n", call->args.word);
}

static void summarize_device(const uniqd_device_report *device) {
    if (device->place == UNIQD_ON_GPU) put("  GPU %" PRIu32, device->gpu);
    else put("  CPU");
    put(": %s, %s", device->name,
        text_counted(device->lanes, device->place == UNIQD_ON_GPU ? "stream" : "worker").text);
    if (device->place != UNIQD_ON_CALLER)
        put(", %s of %s used, %s done", text_bytes(device->memory_used).text,
            text_bytes(device->memory_limit).text, text_counted(device->jobs_done, "job").text);
    if (device->memory_cached) put(", %s cached", text_bytes(device->memory_cached).text);
    if (device->memory_pinned) put(", %s pinned", text_bytes(device->memory_pinned).text);
    if (device->place != UNIQD_ON_CALLER)
        put(", %s queued", text_grouped(device->jobs_queued).text);
    putchar('\n');
}

void summarize_status(const struct invocation *call) {
    const uniqd_report *report = &call->report;
    const char *address = uniqd_address(call->client);
    if (strcmp(address, "embedded") == 0) {
        put("No daemon is in use: jobs run embedded, in libuniqd %s.", report->version);
    } else {
        const uint64_t minutes = report->uptime_s / 60;
        put("uniqd %s at %s (pid %" PRIu32 ") has been up for %s h %" PRIu64 " min.",
            report->version, address, report->pid, text_grouped(minutes / 60).text, minutes % 60);
        printf("\nIt has %s, %s and %s.", text_counted(report->connections, "connection").text,
               text_counted(report->arrays, "array").text,
               text_counted(report->jobs_active, "active job").text);
    }
    putchar('\n');
    summarize_hidden_daemon(call);
    for (unsigned i = 0; i < report->device_count; i++) summarize_device(&report->devices[i]);
    if (*report->no_gpu_reason) {
        put("  No GPU: %s", report->no_gpu_reason);
        putchar('\n');
    }
    if (report->user_count) tables_print_usage(report);
}

void summarize_ping(const struct invocation *call) {
    put("The daemon at %s answered in %s us.", uniqd_address(call->client),
        text_grouped(call->round_trip_us).text);
    putchar('\n');
}

/* A daemon sends only printable ASCII, but what answers may be no daemon. */
void summarize_metrics(const struct invocation *call) {
    for (const char *at = property_named(&call->answer.properties, "text")->text; *at; at++)
        putchar(*at == '\n' || (*at >= ' ' && *at <= '~') ? *at : '?');
}
