#include "client/cli/commands/invoke.h"

#include <limits.h>
#include <stdlib.h>

#include "client/cli/commands/expression.h"
#include "client/cli/commands/operands.h"
#include "client/cli/commands/selection.h"
#include "client/cli/commands/sema.h"
#include "client/cli/formats/input.h"
#include "client/cli/output/ranking.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

static uniqd_status connect_client(struct invocation *call, uniqd_error *err) {
    if (call->client) return UNIQD_OK;
    /* The library takes auto as "ask the environment", but --on auto must overrule that. */
    if (call->args.given[OPTION_ON]) unsetenv("UNIQD_ON");
    const uniqd_options options = {
        .size = sizeof options, .address = call->args.given[OPTION_ADDRESS], .on = call->args.on};
    return uniqd_connect(&options, &call->client, err);
}

static uniqd_status open_source(struct invocation *call, enum input_id source, struct input *input,
                                uniqd_error *err) {
    const struct cli_args *args = &call->args;
    const struct command *command = args->command;
    const char *argument = args_source(args, source);
    char named[PATH_MAX];
    if (source == INPUT_A && command->reads_its_name) {
        snprintf(named, sizeof named, "@%s", args_name(args));
        argument = named;
    }
    *input = (struct input){&call->inputs[source], .container = &call->containers[source]};
    if (!argument) return UNIQD_OK;
    input->container->projection = command->offline ? PROJECT_HEADERS : PROJECT_ALL;
    /* A header that is taken for data changes no verdict on two files. */
    call->args.reading.table.keeps_unsure_row =
        command->offline || (command->input_count > 1 && command->run_members);
    /* Offsets are positions, whatever type the data is said to have. */
    const struct read_options *options =
        source == INPUT_OFFSETS ? &(struct read_options){0} : &args->reading;
    if (input_is_named(argument)) TRY(connect_client(call, err));
    return input_open(argument, options, call->client, input, err);
}

static uniqd_status check_used(const struct cli_args *args, uint64_t options, bool were_used,
                               const char *where, uniqd_error *err) {
    const char *unused = were_used ? NULL : args_any_of(args, options);
    if (!unused) return UNIQD_OK;
    return error_set(err, UNIQD_E_INVALID, "%s is for %s, and there is none here", unused, where);
}

/* A column has no fields, so a --where that names one is about the rows. */
static bool tests_table_rows(const struct invocation *call, const struct input *input) {
    const char *where = call->args.given[OPTION_WHERE];
    return where && input->is_container && input->container->format->is_table &&
           expression_names_field(where);
}

/* For that and for --whole-rows, the rows of a table, or of some of its columns, are records. */
static uniqd_status take_table_rows(struct invocation *call, struct input *input,
                                    uniqd_error *err) {
    const char **given = call->args.given;
    const bool lists_rows =
        given[OPTION_WHOLE_ROWS] && !given[OPTION_ROWS] && !given[OPTION_OFFSETS];
    if (!lists_rows && !tests_table_rows(call, input)) return UNIQD_OK;
    struct array *array = input->array;
    if (input->is_container) {
        TRY(selection_load_rows(call, array, err));
        given[OPTION_INCLUDE] = given[OPTION_EXCLUDE] = NULL;
        input->is_container = false;
    } else if (array->shape.rank != 1 || !(array->layout.is_record || call_reads_table(call))) {
        return UNIQD_OK;
    }
    given[OPTION_WHOLE_ROWS] = NULL;
    call->lists_table_rows = true;
    return UNIQD_OK;
}

static uniqd_status open_sources(struct invocation *call, uniqd_error *err) {
    const struct cli_args *args = &call->args;
    struct input inputs[INPUT_END], any = {0};
    for (enum input_id source = 0; source < INPUT_END; source++) {
        TRY(open_source(call, source, &inputs[source], err));
        any.took_dtype |= inputs[source].took_dtype;
        any.took_offset |= inputs[source].took_offset;
        any.took_table_options |= inputs[source].took_table_options;
        any.took_header |= inputs[source].took_header;
    }
    TRY(take_table_rows(call, &inputs[INPUT_A], err));
    call->has_containers = args->command->run_members && inputs[INPUT_A].is_container &&
                           (args->command->input_count < 2 || inputs[INPUT_B].is_container);
    const unsigned whole = call->has_containers ? MAX(args->command->input_count, 1) : 0;
    for (enum input_id source = whole; source < INPUT_END; source++)
        TRY(input_require_array(&inputs[source], err));
    TRY(check_used(args, WITH(DTYPE), any.took_dtype, "a raw file or a table", err));
    TRY(check_used(args, WITH(OFFSET), any.took_offset, "a raw file", err));
    TRY(check_used(args, TABLE_OPTIONS, any.took_table_options, "a table", err));
    TRY(check_used(args, WITH(HEADER), any.took_header,
                   "a table whose columns are not asked for by name", err));
    return check_used(args, MEMBER_OPTIONS | PAIRING_OPTIONS, call->has_containers, "a container",
                      err);
}

static void arrange_table(struct invocation *call) {
    enum { MEMBERS_ON_A_TERMINAL = 50 };
    const struct cli_args *args = &call->args;
    struct parts *table = call->answer.parts;
    if (args->given[OPTION_LIMIT]) table->most = args->limit;
    else if (call->style == STYLE_HUMAN) table->most = MIN(table->most, MEMBERS_ON_A_TERMINAL);
    const bool keeps_changed = args->command->input_count == 2 && call->style != STYLE_JSON;
    rank_members(table, args->given[OPTION_SORT], keeps_changed ? "rel_l2" : NULL);
}

uniqd_status invoke(struct invocation *call, uniqd_error *err) {
    const struct command *command = call->args.command;
    if (!command->offline) TRY(connect_client(call, err));
    TRY(open_sources(call, err));
    if (!call->has_containers) {
        TRY(options_check_for_arrays(&call->args, err));
        if (args_source(&call->args, INPUT_B)) TRY(operands_pair(call, err));
        if (command->options & WITH(ORDER)) TRY(sema_check(call, err)); /* it runs a job */
    }
    TRY((call->has_containers ? command->run_members : command->run)(call, err));
    if (call->has_containers && call->answer.is_tabular) arrange_table(call);
    if (call->result.ran_on)
        add_text(&call->answer.properties, "ran_on", uniqd_place_name(call->result.ran_on))
            ->detail = true;
    return UNIQD_OK;
}

void invocation_release(struct invocation *call) {
    answer_release(&call->answer);
    free(call->expression);
    array_release(&call->keys);
    for (enum input_id source = 0; source < INPUT_END; source++) {
        array_release(&call->inputs[source]);
        container_close(&call->containers[source]);
    }
    uniqd_listing_free(&call->names);
    uniqd_job_listing_free(&call->jobs);
    uniqd_close(call->client);
}
