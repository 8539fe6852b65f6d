#include "client/cli/output/sentences.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "client/cli/commands/constant.h"
#include "client/cli/output/print.h"
#include "proto/base.h"

/* printf() for a part of a line, whose arguments may come from anywhere. */
__attribute__((format(printf, 1, 2))) static void say(const char *format, ...) {
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    text_put(stdout, text);
}

static void say_tuple(const struct shape *shape) {
    putchar('(');
    print_axes(shape, ", ");
    fputs(shape->rank == 1 ? ",)" : ")", stdout);
}

static void say_position(const struct invocation *call, uint64_t index) {
    const struct shape *shape = &call->inputs[SOURCE_A].shape;
    say("index %s", text_grouped(index).text);
    if (shape->rank < 2) return;
    const struct shape position = shape_locate(shape, call->request.order, index);
    say(", position ");
    say_tuple(&position);
}

static void say_element(const struct invocation *call, enum source source, uint64_t index) {
    fputs(element_text(&call->inputs[source], index, STYLE_SENTENCES), stdout);
}

static void say_test(const struct request *request, bool singular) {
    const char *value = request->given[OPTION_VALUE], *where = request->given[OPTION_WHERE];
    if (where)
        say("%s %.200s%s", singular ? "satisfies" : "satisfy", where,
            strlen(where) > 200 ? "..." : "");
    else if (value && !constant_is_nan(value))
        say("%s %s", singular ? "equals" : "equal", text_shortened(value).text);
    else say("%s %s", singular ? "is" : "are", value ? "NaN" : "non-zero");
}

/* Ends the first sentence. */
static void conclude(const struct invocation *call) {
    const char *path = call->request.given[OPTION_OUTPUT];
    if (path) say(", saved to %s", text_shortened(path).text);
    switch (call->result.ran_on) {
    case UNIQD_ON_GPU: printf(" (ran on GPU %" PRIu32 ").\n", call->result.gpu); break;
    case UNIQD_ON_CPU: puts(" (ran on the daemon's CPU)."); break;
    default: puts(" (ran in the caller).");
    }
}

static void conclude_and_list(const struct invocation *call) {
    conclude(call);
    print_tables(&call->answer);
}

static struct phrase all_elements(const struct invocation *call) {
    const struct array *array = &call->inputs[SOURCE_A];
    return text_counted(array->length, array->layout.is_record ? "record" : "element");
}

static void say_rows(const struct invocation *call) {
    const struct column *counts = answer_column(&call->answer, ROLE_ROW_COUNTS);
    if (counts) say(", over %s", text_counted(counts->array.length, "row").text);
}

/* 3 of 68 rows, followed by the verb that agrees. */
static void say_rows_with_hits(const struct invocation *call, const char *one, const char *many) {
    const struct column *indices = answer_column(&call->answer, ROLE_ROW_INDICES);
    const uint64_t rows = indices->array.length;
    uint64_t hits = 0;
    for (uint64_t row = 0; row < rows; row++) hits += column_numbers(indices)[row] >= 0;
    say("%s of %s %s", text_grouped(hits).text, text_counted(rows, "row").text,
        hits == 1 || rows == 1 ? one : many);
}

/* 3 of 68 elements; gives whether the verb is to be singular. */
static bool say_share(const struct invocation *call) {
    say("%s of %s ", text_grouped(call->result.count).text, all_elements(call).text);
    return call->result.count == 1 || call->inputs[SOURCE_A].length == 1;
}

void tell_count(const struct invocation *call) {
    const bool singular = say_share(call);
    say_test(&call->request, singular);
    say_rows(call);
    conclude_and_list(call);
}

static void say_found(const struct invocation *call) {
    if (!call->result.found || request_has_rows(&call->request)) return;
    if (call->request.given[OPTION_VALUE]) {
        say(" is at ");
    } else {
        say(" is ");
        say_element(call, SOURCE_A, call->result.index);
        say(", at ");
    }
    say_position(call, call->result.index);
}

static void say_sought(const struct invocation *call) {
    if (request_has_rows(&call->request))
        say_rows_with_hits(call, "has an element that ", "have an element that ");
    else if (call->result.found) say("The first element that ");
    else say("None of %s ", all_elements(call).text);
}

void tell_find(const struct invocation *call) {
    say_sought(call);
    say_test(&call->request, true);
    say_found(call);
    conclude_and_list(call);
}

static void say_pair(const struct invocation *call, uint64_t index) {
    say_position(call, index);
    const struct array *a = &call->inputs[SOURCE_A], *b = &call->inputs[SOURCE_B];
    if (index == a->length || index == b->length) {
        say(", where %s ends", index == a->length ? a->name.text : b->name.text);
        return;
    }
    for (enum source source = SOURCE_A; source <= SOURCE_B; source++) {
        say(source == SOURCE_A ? ": " : ", ");
        say_element(call, source, index);
        say(" in %s", call->inputs[source].name.text);
    }
}

static void say_shapes(const struct invocation *call) {
    const struct array *a = &call->inputs[SOURCE_A], *b = &call->inputs[SOURCE_B];
    say("The shapes differ: %s is ", a->name.text);
    say_tuple(&a->shape);
    say(" and %s is ", b->name.text);
    say_tuple(&b->shape);
}

static void say_equal(const struct invocation *call) {
    const struct request *request = &call->request;
    const char *how = request->rtol || request->atol ? "equal within the tolerance" : "equal";
    say("The arrays are %s, with %s each", request->given[OPTION_SAME] ? "the same by --same" : how,
        all_elements(call).text);
}

void tell_equal(const struct invocation *call) {
    if (request_has_rows(&call->request)) {
        say_rows_with_hits(call, "differs", "differ");
    } else if (call->result.found) {
        say("The arrays first differ at ");
        say_pair(call, call->result.index);
    } else {
        (call->result.equal ? say_equal : say_shapes)(call);
    }
    conclude_and_list(call);
}

static void tell_largest(const struct invocation *call, const char *kind, double error,
                         uint64_t index) {
    if (index >= call->inputs[SOURCE_A].length) return;
    say("The largest %s error is %.6g, at ", kind, error);
    say_pair(call, index);
    puts(".");
}

static void tell_differences(const struct invocation *call) {
    const uniqd_result *result = &call->result;
    say("The first is at ");
    say_pair(call, result->index);
    puts(".");
    tell_largest(call, "absolute", result->max_abs, result->max_abs_index);
    tell_largest(call, "relative", result->max_rel, result->max_rel_index);
}

void tell_diff(const struct invocation *call) {
    const uniqd_result *result = &call->result;
    if (call->shapes_differ) {
        say_shapes(call);
    } else if (result->equal) {
        say_equal(call);
    } else {
        say("%s", say_share(call) ? "differs" : "differ");
        if (result->nans) say(", %s of them with a NaN", text_grouped(result->nans).text);
    }
    say_rows(call);
    conclude(call);
    if (result->found && !call->request.given[OPTION_COUNT]) tell_differences(call);
    print_tables(&call->answer);
}

void tell_adjacent_find(const struct invocation *call) {
    const char *same = call->request.given[OPTION_SAME];
    say_sought(call);
    if (same) say("satisfies %s with the next", text_shortened(same).text);
    else say("is the same as the next");
    say_found(call);
    conclude_and_list(call);
}

static void tell_groups(const struct invocation *call, const char *noun, const char *most) {
    const struct request *request = &call->request;
    say("%s", text_counted(call->result.count, noun).text);
    if (request->min_length > 1) say(" of %s or more", text_grouped(request->min_length).text);
    say(" in %s", all_elements(call).text);
    say_rows(call);
    const uint64_t top = MIN(request->top, call->result.count);
    if (top > 1) say("; the %s %s", text_grouped(top).text, most);
    if (top == 1) say("; the %s", most);
    if (top && request_has_rows(request)) say(" of each");
    conclude_and_list(call);
}

void tell_unique(const struct invocation *call) { tell_groups(call, "run", "longest"); }

void tell_distinct(const struct invocation *call) {
    tell_groups(call, "distinct value", "commonest");
}

void tell_info(const struct invocation *call) {
    const struct array *array = &call->inputs[SOURCE_A];
    const struct layout *layout = &array->layout;
    say("%s holds %s of %s in shape ", array->name.text, all_elements(call).text,
        layout->is_record ? text_counted(layout->count, "field").text
                          : field_type_name(layout->fields));
    say_tuple(&array->shape);
    printf(": %s, %s order%s.\n", text_bytes(array->length * layout->size).text,
           array->order == ORDER_F ? "Fortran" : "C",
           layout_is_big_endian(layout) ? ", big-endian" : "");
    for (unsigned i = 0; layout->is_record && i < layout->count; i++) {
        const struct field *field = &layout->fields[i];
        say("  %s: %s", field->name, field_type_name(field));
        if (*field->axes) say("[%s]", field->axes);
        puts(field->unsupported ? " (not supported)" : "");
    }
}

static void tell_device(const uniqd_device_report *device) {
    if (device->place == UNIQD_ON_GPU) say("  GPU %" PRIu32, device->gpu);
    else say("  CPU");
    say(": %s, %s", device->name,
        text_counted(device->lanes, device->place == UNIQD_ON_GPU ? "stream" : "worker").text);
    if (device->place != UNIQD_ON_CALLER)
        say(", %s of %s used, %s done", text_bytes(device->memory_used).text,
            text_bytes(device->memory_limit).text, text_counted(device->jobs_done, "job").text);
    putchar('\n');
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
    for (unsigned i = 0; i < report->device_count; i++) tell_device(&report->devices[i]);
    if (!*report->no_gpu_reason) return;
    say("  No GPU: %s", report->no_gpu_reason);
    putchar('\n');
}

void tell_ping(const struct invocation *call) {
    say("The daemon at %s answered in %s us.", uniqd_address(call->client),
        text_grouped(call->round_trip_us).text);
    putchar('\n');
}
