#include "client/cli/output/summary.h"

#include "client/cli/output/phrases.h"
#include "client/cli/output/tables.h"
#include "proto/util/base.h"

static void put_position(const struct invocation *call, uint64_t index) {
    const struct array_shape *shape = &call->inputs[INPUT_A].shape;
    say("index %s", text_grouped(index).text);
    if (shape->rank < 2) return;
    const struct array_shape position = shape_locate(shape, call->args.order, index);
    say(", position %s", shape_text(&position).text);
}

static void put_element(const struct invocation *call, enum input_id source, uint64_t index) {
    element_put(stdout, &call->inputs[source], index, STYLE_HUMAN);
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
    if (counts) say(", over %s", text_counted(counts->array.length, "row").text);
}

/* 3 of 68 rows, followed by the verb that agrees. */
static void put_rows_with_hits(const struct invocation *call, const char *one, const char *many) {
    const struct answer_column *indices = answer_column(&call->answer, ROLE_ROW_INDICES);
    const uint64_t rows = indices->array.length;
    uint64_t hits = 0;
    for (uint64_t row = 0; row < rows; row++) hits += column_numbers(indices)[row] >= 0;
    say("%s of %s %s", text_grouped(hits).text, text_counted(rows, "row").text,
        hits == 1 || rows == 1 ? one : many);
}

void summarize_count(const struct invocation *call) {
    const bool singular = put_share(call->result.count, call->inputs[INPUT_A].length);
    put_predicate(call, singular);
    if (call->nans) say(", %s of them NaN", text_grouped(call->nans).text);
    put_rows(call);
    end_and_list(call);
}

static void put_found(const struct invocation *call) {
    if (!call->result.found || args_has_rows(&call->args)) return;
    if (call->args.given[OPTION_VALUE]) {
        say(" is at ");
    } else {
        say(" is ");
        put_element(call, INPUT_A, call->result.index);
        say(", at ");
    }
    put_position(call, call->result.index);
}

static void put_sought(const struct invocation *call) {
    if (args_has_rows(&call->args))
        put_rows_with_hits(call, "has an element that ", "have an element that ");
    else if (call->result.found) say("The first element that ");
    else say("None of %s ", all_elements(call).text);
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
        say(", where %s ends", index == a->length ? a->name.text : b->name.text);
        return;
    }
    for (enum input_id source = INPUT_A; source <= INPUT_B; source++) {
        say(source == INPUT_A ? ": " : ", ");
        put_element(call, source, index);
        say(" in %s", call->inputs[source].name.text);
    }
}

static void put_shapes(const struct invocation *call) {
    const struct array *a = &call->inputs[INPUT_A], *b = &call->inputs[INPUT_B];
    say("The shapes differ: %s is %s and %s is %s", a->name.text, shape_text(&a->shape).text,
        b->name.text, shape_text(&b->shape).text);
}

static void put_equal(const struct invocation *call) {
    const struct cli_args *args = &call->args;
    const char *how = args->rtol || args->atol ? "equal within the tolerance" : "equal";
    say("The arrays are %s, with %s each", args->given[OPTION_SAME] ? "the same by --same" : how,
        all_elements(call).text);
}

void summarize_equal(const struct invocation *call) {
    if (args_has_rows(&call->args)) {
        put_rows_with_hits(call, "differs", "differ");
    } else if (call->result.found) {
        say("The arrays first differ at ");
        put_pair(call, call->result.index);
    } else {
        (call->result.equal ? put_equal : put_shapes)(call);
    }
    end_and_list(call);
}

static void summarize_largest(const struct invocation *call, const char *kind, double error,
                              uint64_t index) {
    if (index >= call->inputs[INPUT_A].length) return;
    say("The largest %s error is %.6g, at ", kind, error);
    put_pair(call, index);
    puts(".");
}

static void summarize_differences(const struct invocation *call) {
    const uniqd_result *result = &call->result;
    say("The first is at ");
    put_pair(call, result->index);
    puts(".");
    if (!measures_of(&call->inputs[INPUT_A].layout)) return;
    summarize_largest(call, "absolute", result->max_abs, result->max_abs_index);
    if (!layout_date_count(&call->inputs[INPUT_A].layout))
        summarize_largest(call, "relative", result->max_rel, result->max_rel_index);
}

void summarize_diff(const struct invocation *call) {
    const uniqd_result *result = &call->result;
    if (call->shapes_differ) {
        put_shapes(call);
    } else if (result->equal) {
        put_equal(call);
    } else {
        say("%s", put_share(result->count, call->inputs[INPUT_A].length) ? "differs" : "differ");
        if (result->nans)
            say(", %s of them with a %s%s", text_grouped(result->nans).text, nan_name(call),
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
    if (same) say("satisfies %s with the next", text_shortened(same).text);
    else say("is the same as the next");
    put_found(call);
    end_and_list(call);
}

static void summarize_groups(const struct invocation *call, const char *noun, const char *most) {
    const struct cli_args *args = &call->args;
    say("%s", text_counted(call->result.count, noun).text);
    if (args->min_length > 1) say(" of %s or more", text_grouped(args->min_length).text);
    put_min_count(args);
    say(" in %s", args->given[OPTION_WHOLE_ROWS] ? text_counted(call->whole_rows, "row").text
                                                 : all_elements(call).text);
    put_rows(call);
    const uint64_t top = MIN(args->top, call->result.count);
    if (top > 1) say("; the %s %s", text_grouped(top).text, most);
    if (top == 1) say("; the %s", most);
    if (top && args_has_rows(args)) say(" of each");
    end_and_list(call);
}

void summarize_unique(const struct invocation *call) { summarize_groups(call, "run", "longest"); }

void summarize_distinct(const struct invocation *call) {
    const bool of_rows = call->args.given[OPTION_WHOLE_ROWS] || call->lists_table_rows;
    summarize_groups(call, of_rows ? "distinct row" : "distinct value", "commonest");
}

void summarize_bincount(const struct invocation *call) {
    say("%s for %s", text_counted(call->answer.bins, "bin").text, all_elements(call).text);
    if (args_has_rows(&call->args)) say(", in each row");
    end_and_list(call);
}

void summarize_info(const struct invocation *call) {
    const struct array *array = &call->inputs[INPUT_A];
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
