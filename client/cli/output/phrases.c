#include "client/cli/output/phrases.h"

#include <inttypes.h>
#include <math.h>
#include <stdarg.h>

void say(const char *format, ...) {
    char text[1024];
    va_list args;
    va_start(args, format);
    vsnprintf(text, sizeof text, format, args);
    va_end(args);
    text_put(stdout, text);
}

static bool may_be_missing(const struct array *array) {
    for (unsigned i = 0; i < array->layout.count; i++)
        if (field_is_time(&array->layout.fields[i]) ||
            (array->columns && array_column(array, i)->missing.view.type))
            return true;
    return false;
}

const char *nan_name(const struct invocation *call) {
    const struct array *a = &call->inputs[INPUT_A];
    if (!may_be_missing(a) && !may_be_missing(&call->inputs[INPUT_B]))
        return call->has_containers && call_reads_table(call) ? "NaN or missing" : "NaN";
    return a->layout.is_record || field_is_float(a->layout.fields) ? "NaN or missing" : "missing";
}

void put_predicate(const struct invocation *call, bool singular) {
    const struct cli_args *args = &call->args;
    const char *value = args->given[OPTION_VALUE], *where = args->given[OPTION_WHERE];
    if (where)
        say("%s %.200s%s", singular ? "satisfies" : "satisfy", where,
            strlen(where) > 200 ? "..." : "");
    else if (args_has_set(args))
        say("%s %s %s", singular ? "is" : "are", args_inverts(args) ? "not in" : "in",
            call->inputs[INPUT_B].name.text);
    else if (value && !call->seeks_nan)
        say("%s %s", singular ? "equals" : "equal", text_shortened(value).text);
    else
        say("%s %s", singular ? "is" : "are",
            value                                              ? nan_name(call)
            : layout_text_count(&call->inputs[INPUT_A].layout) ? "non-empty"
                                                               : "non-zero");
}

void end_sentence(const struct invocation *call) {
    const char *path = call->args.given[OPTION_OUTPUT];
    if (path) say(", saved to %s", text_shortened(path).text);
    switch (call->result.ran_on) {
    case UNIQD_ON_GPU: printf(" (ran on GPU %" PRIu32 ").\n", call->result.gpu); break;
    case UNIQD_ON_CPU: puts(" (ran on the daemon's CPU)."); break;
    case UNIQD_ON_CALLER: puts(" (ran in the caller)."); break;
    default: puts(".");
    }
}

bool put_share(uint64_t part, uint64_t whole) {
    say("%s of %s ", text_grouped(part).text, text_grouped(whole).text);
    if (part && part < whole) say("(%s) ", percent_text(100 * (double)part / (double)whole).text);
    return part == 1 || whole == 1;
}

void summarize_statistics(const struct invocation *call, enum measures measures,
                          const uniqd_result *result) {
    if (call->args.given[OPTION_COUNT] || !measures || !result->finite || result->rmse == 0) return;
    say("Over %s:", text_counted(result->finite, "finite pair").text);
    if (measures > MEASURES_DATES) say(" rel_l2 %s,", magnitude_text(result->rel_l2).text);
    say(" mean_abs %s, rmse %s", magnitude_text(result->mean_abs).text,
        magnitude_text(result->rmse).text);
    if (measures > MEASURES_DATES && !isnan(result->cosine)) say(", cosine %.6f", result->cosine);
    if (measures == MEASURES_ALL && result->max_ulps != UNIQD_NO_ULPS)
        say(", max_ulps %s", text_grouped(result->max_ulps).text);
    puts(".");
}

void put_min_count(const struct cli_args *args) {
    if (args->min_count > 1) say(" with a count of %s or more", text_grouped(args->min_count).text);
}
