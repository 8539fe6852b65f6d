#include "client/cli/sentences.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "client/cli/element.h"
#include "client/cli/print.h"
#include "proto/names.h"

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

static void say_position(const struct invocation *call) {
    const struct shape *shape = &call->inputs[0].shape;
    say("index %s", text_grouped(call->result.index).text);
    if (shape->rank < 2) return;
    const struct shape position = shape_locate(shape, call->request.order, call->result.index);
    say(", position ");
    say_tuple(&position);
}

static struct phrase element_found(const struct invocation *call, unsigned input) {
    return element_text(array_view(&call->inputs[input]), call->result.index);
}

static void say_test(const struct request *request, bool singular) {
    const char *value = request->given[OPTION_VALUE], *where = request->given[OPTION_WHERE];
    if (where) say("%s %s", singular ? "satisfies" : "satisfy", text_shortened(where).text);
    else if (value && !constant_is_nan(value))
        say("%s %s", singular ? "equals" : "equal", text_shortened(value).text);
    else say("%s %s", singular ? "is" : "are", value ? "NaN" : "non-zero");
}

static void end_with_place(const struct invocation *call) {
    switch (call->result.ran_on) {
    case UNIQD_ON_GPU: printf(" (ran on GPU %" PRIu32 ").\n", call->result.gpu); break;
    case UNIQD_ON_CPU: puts(" (ran on the daemon's CPU)."); break;
    default: puts(" (ran in the caller).");
    }
}

static struct phrase all_elements(const struct invocation *call) {
    return text_counted(call->inputs[0].length, "element");
}

void tell_count(const struct invocation *call) {
    say("%s of %s ", text_grouped(call->result.count).text, all_elements(call).text);
    say_test(&call->request, call->result.count == 1 || call->inputs[0].length == 1);
    end_with_place(call);
}

void tell_find(const struct invocation *call) {
    if (call->result.found) say("The first element that ");
    else say("None of %s ", all_elements(call).text);
    say_test(&call->request, true);
    if (call->result.found) {
        if (!call->request.given[OPTION_VALUE]) say(" is %s,", element_found(call, 0).text);
        say(call->request.given[OPTION_VALUE] ? " is at " : " at ");
        say_position(call);
    }
    end_with_place(call);
}

static void say_difference(const struct invocation *call) {
    const struct array *a = &call->inputs[0], *b = &call->inputs[1];
    const uint64_t index = call->result.index;
    if (!call->result.found) {
        say("The shapes differ: %s is ", a->name.text);
        say_tuple(&a->shape);
        say(" and %s is ", b->name.text);
        say_tuple(&b->shape);
        return;
    }
    say("The arrays first differ at ");
    say_position(call);
    if (index == a->length || index == b->length)
        say(", where %s ends", index == a->length ? a->name.text : b->name.text);
    else
        say(": %s in %s, %s in %s", element_found(call, 0).text, a->name.text,
            element_found(call, 1).text, b->name.text);
}

void tell_equal(const struct invocation *call) {
    if (call->result.equal) say("The arrays are equal, with %s each", all_elements(call).text);
    else say_difference(call);
    end_with_place(call);
}

void tell_adjacent_find(const struct invocation *call) {
    if (call->result.found) {
        say("The first element that is the same as the next is %s, at ",
            element_found(call, 0).text);
        say_position(call);
    } else {
        say("None of %s is the same as the next", all_elements(call).text);
    }
    end_with_place(call);
}

void tell_unique(const struct invocation *call) {
    const char *path = call->request.given[OPTION_OUTPUT];
    say("%s in %s", text_counted(call->result.count, "run").text, all_elements(call).text);
    if (path) say(", saved to %s", text_shortened(path).text);
    end_with_place(call);
    if (call->answer.has_listing) print_table(&call->answer, call->result.count);
}

void tell_info(const struct invocation *call) {
    const struct array *array = &call->inputs[0];
    say("%s holds %s of %s in shape ", array->name.text, all_elements(call).text,
        type_name(array->type));
    say_tuple(&array->shape);
    printf(": %s, %s order%s.\n", text_bytes(array->length * type_size(array->type)).text,
           array->order == ORDER_F ? "Fortran" : "C", array->big_endian ? ", big-endian" : "");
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
