#include "client/cli/output/sentences.h"

#include <inttypes.h>
#include <stdarg.h>
#include <string.h>

#include "client/cli/output/saying.h"
#include "client/cli/output/tables.h"
#include "proto/util/base.h"

void say(const char *format, ...) {
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    text_put(stdout, text);
}

static void say_position(const struct invocation *call, uint64_t index) {
    const struct shape *shape = &call->inputs[SOURCE_A].shape;
    say("index %s", text_grouped(index).text);
    if (shape->rank < 2) return;
    const struct shape position = shape_locate(shape, call->request.order, index);
    say(", position %s", shape_text(&position).text);
}

static void say_element(const struct invocation *call, enum source source, uint64_t index) {
    element_put(stdout, &call->inputs[source], index, STYLE_SENTENCES);
}

static const char *nan_name(const struct invocation *call) {
    const struct layout *layout = &call->inputs[SOURCE_A].layout;
    return layout->count == 1 && field_is_time(layout->fields) ? "NaT" : "NaN";
}

void say_test(const struct invocation *call, bool singular) {
    const struct request *request = &call->request;
    const char *value = request->given[OPTION_VALUE], *where = request->given[OPTION_WHERE];
    if (where)
        say("%s %.200s%s", singular ? "satisfies" : "satisfy", where,
            strlen(where) > 200 ? "..." : "");
    else if (value && !call->seeks_nan)
        say("%s %s", singular ? "equals" : "equal", text_shortened(value).text);
    else
        say("%s %s", singular ? "is" : "are",
            value                   ? nan_name(call)
            : call->test.comparison ? "non-empty"
                                    : "non-zero");
}

void conclude(const struct invocation *call) {
    const char *path = call->request.given[OPTION_OUTPUT];
    if (path) say(", saved to %s", text_shortened(path).text);
    switch (call->result.ran_on) {
    case UNIQD_ON_GPU: printf(" (ran on GPU %" PRIu32 ").\n", call->result.gpu); break;
    case UNIQD_ON_CPU: puts(" (ran on the daemon's CPU)."); break;
    case UNIQD_ON_CALLER: puts(" (ran in the caller)."); break;
    default: puts(".");
    }
}

static void conclude_and_list(const struct invocation *call) {
    conclude(call);
    tables_print_listing(&call->answer);
}

static struct phrase all_elements(const struct invocation *call) {
    const struct array *array = &call->inputs[SOURCE_A];
    return text_counted(array->length, array->layout.is_record ? "record" : "element");
}

static void say_rows(const struct invocation *call) {
    const struct answer_column *counts = answer_column(&call->answer, ROLE_ROW_COUNTS);
    if (counts) say(", over %s", text_counted(counts->array.length, "row").text);
}

/* 3 of 68 rows, followed by the verb that agrees. */
static void say_rows_with_hits(const struct invocation *call, const char *one, const char *many) {
    const struct answer_column *indices = answer_column(&call->answer, ROLE_ROW_INDICES);
    const uint64_t rows = indices->array.length;
    uint64_t hits = 0;
    for (uint64_t row = 0; row < rows; row++) hits += column_numbers(indices)[row] >= 0;
    say("%s of %s %s", text_grouped(hits).text, text_counted(rows, "row").text,
        hits == 1 || rows == 1 ? one : many);
}

/* 3 of 68; gives whether the verb is to be singular. */
static bool say_share(const struct invocation *call) {
    say("%s of %s ", text_grouped(call->result.count).text,
        text_grouped(call->inputs[SOURCE_A].length).text);
    return call->result.count == 1 || call->inputs[SOURCE_A].length == 1;
}

void tell_count(const struct invocation *call) {
    const bool singular = say_share(call);
    say_test(call, singular);
    if (call->nans) say(", %s of them %s", text_grouped(call->nans).text, nan_name(call));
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
    say_test(call, true);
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
    say("The shapes differ: %s is %s and %s is %s", a->name.text, shape_text(&a->shape).text,
        b->name.text, shape_text(&b->shape).text);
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
    if (layout_is_coded(&call->inputs[SOURCE_A].layout)) return;
    tell_largest(call, "absolute", result->max_abs, result->max_abs_index);
    if (!layout_date_count(&call->inputs[SOURCE_A].layout))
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
        if (result->nans)
            say(", %s of them with a %s", text_grouped(result->nans).text, nan_name(call));
    }
    say_rows(call);
    conclude(call);
    if (result->found && !call->request.given[OPTION_COUNT]) tell_differences(call);
    tables_print_listing(&call->answer);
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
