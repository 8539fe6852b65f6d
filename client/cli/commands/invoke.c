#include "client/cli/commands/invoke.h"

#include <limits.h>
#include <stdlib.h>

#include "client/cli/commands/meaning.h"
#include "client/cli/formats/input.h"
#include "proto/util/error.h"

static uniqd_status connect_client(struct invocation *call, uniqd_error *err) {
    if (call->client) return UNIQD_OK;
    /* The library takes auto as "ask the environment", but --on auto must overrule that. */
    if (call->request.given[OPTION_ON]) unsetenv("UNIQD_ON");
    const uniqd_options options = {.size = sizeof options,
                                   .address = call->request.given[OPTION_ADDRESS],
                                   .on = call->request.on};
    return uniqd_connect(&options, &call->client, err);
}

static uniqd_status open_source(struct invocation *call, enum source source, struct input *input,
                                uniqd_error *err) {
    const struct request *request = &call->request;
    const struct command *command = request->command;
    const char *argument = request_source(request, source);
    char named[PATH_MAX];
    if (source == SOURCE_A && command->reads_its_name) {
        snprintf(named, sizeof named, "@%s", request_name(request));
        argument = named;
    }
    *input = (struct input){&call->inputs[source], .container = &call->containers[source]};
    if (!argument) return UNIQD_OK;
    input->container->appetite = command->offline ? WANTS_HEADERS : WANTS_ALL;
    /* Offsets are positions, whatever type the data is said to have. */
    const struct read_options *options =
        source == SOURCE_OFFSETS ? &(struct read_options){0} : &request->reading;
    if (input_is_named(argument)) TRY(connect_client(call, err));
    return input_open(argument, options, call->client, input, err);
}

static uniqd_status check_used(const struct request *request, uint64_t options, bool were_used,
                               const char *where, uniqd_error *err) {
    for (enum option_id option = 0; option < OPTION_END && !were_used; option++)
        if (request->given[option] && options >> option & 1)
            return error_set(err, UNIQD_E_INVALID, "%s is for %s, and there is none here",
                             option_specs[option].name, where);
    return UNIQD_OK;
}

static uniqd_status open_sources(struct invocation *call, uniqd_error *err) {
    const struct request *request = &call->request;
    struct input inputs[SOURCE_END], any = {0};
    for (enum source source = 0; source < SOURCE_END; source++) {
        TRY(open_source(call, source, &inputs[source], err));
        any.took_dtype |= inputs[source].took_dtype;
        any.took_offset |= inputs[source].took_offset;
        any.took_table_options |= inputs[source].took_table_options;
    }
    call->has_containers = request->command->run_members && inputs[SOURCE_A].is_container &&
                           (request->command->input_count < 2 || inputs[SOURCE_B].is_container);
    for (enum source source = call->has_containers ? MAX_INPUTS : 0; source < SOURCE_END; source++)
        TRY(input_require_array(&inputs[source], err));
    TRY(check_used(request, WITH(DTYPE), any.took_dtype, "a raw file or a table", err));
    TRY(check_used(request, WITH(OFFSET), any.took_offset, "a raw file", err));
    TRY(check_used(request, TABLE_OPTIONS, any.took_table_options, "a table", err));
    return check_used(request, WITH(STRIP_PREFIX), call->has_containers, "a container", err);
}

uniqd_status invoke(struct invocation *call, uniqd_error *err) {
    const struct command *command = call->request.command;
    if (!command->offline) TRY(connect_client(call, err));
    TRY(open_sources(call, err));
    if (!call->has_containers) {
        TRY(options_check_for_arrays(&call->request, err));
        if (command->options & WITH(ORDER)) TRY(meaning_settle(call, err)); /* it runs a job */
    }
    TRY((call->has_containers ? command->run_members : command->run)(call, err));
    if (call->answer.is_tabular && call->request.given[OPTION_LIMIT])
        call->answer.parts->most = call->request.limit;
    if (call->result.ran_on)
        add_fact(&call->answer.facts,
                 (struct fact){"ran_on", FACT_TEXT, .text = uniqd_place_name(call->result.ran_on),
                               .detail = true});
    return UNIQD_OK;
}

void invocation_release(struct invocation *call) {
    answer_release(&call->answer);
    free(call->expression);
    for (enum source source = 0; source < SOURCE_END; source++) {
        array_release(&call->inputs[source]);
        container_close(&call->containers[source]);
    }
    uniqd_listing_free(&call->names);
    uniqd_job_listing_free(&call->jobs);
    uniqd_close(call->client);
}
