#include "client/cli/output/summary_members.h"

#include "client/cli/output/phrases.h"
#include "client/cli/output/tables.h"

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
    say(", in %s of %s", text_grouped(call->members.with_hits).text,
        members(call, call->members.asked).text);
}

void summarize_member_counts(const struct invocation *call) {
    if (call->members.unanswered)
        say("There is no total, as %s could not be counted",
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
    say("The distinct values");
    put_min_count(&call->args);
    say(" in %s", members(call, call->members.asked).text);
    end_sentence(call);
    const struct parts *table = call->answer.parts;
    if (!parts_have_listings(table)) {
        list_members(call, value_columns);
        return;
    }
    for (const struct properties *line = table->items; line < table->items + table->count; line++) {
        const char *note = property_named(line, "note")->text;
        putchar('\n');
        if (!line->listing) say("%s.", note);
        else
            say("%s: %s in %s.", property_named(line, "name")->text,
                text_counted(property_named(line, "count")->number, "distinct value").text,
                text_counted(property_named(line, "length")->number, "element").text);
        putchar('\n');
        if (line->listing) tables_print_listing(line->listing);
    }
}

void summarize_member_differences(const struct invocation *call) {
    const uint64_t differing = call->members.with_hits;
    if (differing)
        say("%s of %s %s between %s (A) and %s (B)", text_grouped(differing).text,
            members(call, call->members.asked).text, differing == 1 ? "differs" : "differ",
            call->containers[INPUT_A].name.text, call->containers[INPUT_B].name.text);
    else
        say("The two are equal%s, with %s each",
            call->args.rtol || call->args.atol ? " within the tolerance" : "",
            members(call, call->members.asked).text);
    const uint64_t ignored = call->answer.parts->count - call->members.asked;
    if (ignored) say(", leaving out %s that only one has", text_grouped(ignored).text);
    end_sentence(call);
    if (*call->members.cause.message) {
        say("They %s", call->members.cause.message);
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
    say("%s holds %s", container->name.text, members(call, container->count).text);
    if (call->answer.parts->count < container->count)
        say("; the patterns choose %s", text_grouped(call->answer.parts->count).text);
    if (property_named(&call->answer.properties, "count")->kind == PROPERTY_NUMBER)
        say(", with %s", text_counted(call->members.elements, "element").text);
    puts(".");
    list_members(call, NULL);
}
