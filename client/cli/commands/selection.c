#include "client/cli/commands/selection.h"

#include <fnmatch.h>
#include <stdlib.h>

#include "proto/util/base.h"
#include "proto/util/error.h"

static bool matches(const char *pattern, const char *name) { return !fnmatch(pattern, name, 0); }

static bool any_matches(const struct patterns *patterns, const char *name) {
    for (unsigned i = 0; i < patterns->count; i++)
        if (matches(patterns->items[i], name)) return true;
    return false;
}

bool member_is_chosen(const struct cli_args *args, const char *name) {
    return (!args->included.count || any_matches(&args->included, name)) &&
           !any_matches(&args->excluded, name);
}

/* Whether an operand has a member that matches or, with no pattern, that is chosen. */
static bool has_member(const struct invocation *call, const char *pattern) {
    for (unsigned side = 0; side < call->args.command->input_count; side++) {
        const struct container *container = &call->containers[side];
        for (unsigned i = 0; i < container->count; i++) {
            const char *name = container->names[i];
            if (pattern ? matches(pattern, name) : member_is_chosen(&call->args, name)) return true;
        }
    }
    return false;
}

uniqd_status selection_check(const struct invocation *call, uniqd_error *err) {
    const struct patterns *included = &call->args.included;
    const char *noun = call->containers[INPUT_A].format->noun;
    for (unsigned i = 0; i < included->count; i++)
        if (!has_member(call, included->items[i]))
            return error_set(err, UNIQD_E_INVALID,
                             "--include '%s' matches no %s; a pattern must match all of a name, "
                             "as '*attn*' does",
                             text_shortened(included->items[i]).text, noun);
    if (!call->args.excluded.count || has_member(call, NULL)) return UNIQD_OK;
    return error_set(err, UNIQD_E_INVALID, "--exclude leaves no %s", noun);
}

uniqd_status selection_refuse_options(const struct invocation *call, uint64_t options,
                                      uniqd_error *err) {
    const char *given = args_any_of(&call->args, options);
    if (!given) return UNIQD_OK;
    return error_set(err, UNIQD_E_INVALID, "%s is for one array; name it, as in %s:NAME", given,
                     call->containers[INPUT_A].name.text);
}

uniqd_status selection_load_rows(struct invocation *call, struct array *out, uniqd_error *err) {
    struct container *table = &call->containers[INPUT_A];
    TRY(selection_check(call, err));
    if (!table->count) return error_set(err, UNIQD_E_INVALID, "%s is empty", table->name.text);
    unsigned *chosen = calloc(table->count, sizeof *chosen), count = 0;
    if (!chosen) return error_set(err, UNIQD_E_NOMEM, "no memory for the columns");
    for (unsigned i = 0; i < table->count; i++)
        if (member_is_chosen(&call->args, table->names[i])) chosen[count++] = i;
    const uniqd_status status = container_load_records(table, chosen, count, true, out, err);
    free(chosen);
    if (status != UNIQD_OK || out->shape.rank == 1) return status;
    return selection_refuse_options(call, WITH(WHOLE_ROWS), err);
}
