#include "client/cli/commands/named_arrays.h"

#include <stdlib.h>

#include "client/cli/commands/saving.h"
#include "client/cli/commands/server.h"
#include "client/cli/formats/named.h"
#include "client/cli/util/progress_line.h"
#include "client/files/arrays/time_unit.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

static void add_totals(struct invocation *call, unsigned members, uint64_t bytes) {
    struct properties *properties = &call->answer.properties;
    add_text(properties, "name", args_name(&call->args));
    add_number(properties, "members", members);
    add_bytes(properties, "bytes", bytes);
}

static uniqd_status write_members(struct invocation *call, uniqd_writer *writer, uint64_t *bytes,
                                  uniqd_error *err) {
    struct container *container = &call->containers[INPUT_A];
    TRY(container_sort(container, call->args.given[OPTION_STRIP_PREFIX], false, err));
    for (unsigned i = 0; i < container->count; i++) {
        struct array array;
        progress_at_member(i, container->count);
        uniqd_status status = container_load(container, i, &array, err);
        if (status == UNIQD_OK)
            status = named_write(writer, container->names[i], &array, call_reads_table(call), err);
        *bytes += array_data_bytes(&array);
        array_release(&array);
        TRY(status);
    }
    return UNIQD_OK;
}

uniqd_status run_put(struct invocation *call, uniqd_error *err) {
    struct array *array = &call->inputs[INPUT_A];
    const uniqd_visibility visibility =
        call->args.given[OPTION_PUBLIC] ? UNIQD_PUBLIC : UNIQD_PRIVATE;
    uniqd_writer *writer;
    uint64_t bytes = 0;
    TRY(uniqd_put_begin(
        call->client, args_name(&call->args), visibility,
        array->layout.is_picked || layout_text_count(&array->layout) ? 0 : array_data_bytes(array),
        &writer, err));
    const uniqd_status status = call->has_containers
                                    ? write_members(call, writer, &bytes, err)
                                    : named_write(writer, "", array, call_reads_table(call), err);
    if (status != UNIQD_OK) {
        uniqd_put_abandon(writer);
        return status;
    }
    TRY(uniqd_put_commit(writer, err));
    if (call->has_containers) add_totals(call, call->containers[INPUT_A].count, bytes);
    else add_totals(call, 1, array_data_bytes(array));
    return UNIQD_OK;
}

static uniqd_status save(struct invocation *call, const struct saved *items, unsigned count,
                         uniqd_error *err) {
    TRY(save_in_format(call->args.given[OPTION_OUTPUT], items, count, err));
    uint64_t bytes = 0;
    for (unsigned i = 0; i < count; i++) bytes += array_data_bytes(items[i].array);
    add_totals(call, count, bytes);
    return UNIQD_OK;
}

uniqd_status run_get(struct invocation *call, uniqd_error *err) {
    if (!call->has_containers)
        return save(call, &(struct saved){"values", &call->inputs[INPUT_A]}, 1, err);
    struct container *container = &call->containers[INPUT_A];
    struct array *arrays = calloc(container->count + 1, sizeof *arrays);
    struct saved *items = calloc(container->count + 1, sizeof *items);
    uniqd_status status =
        arrays && items ? UNIQD_OK : error_set(err, UNIQD_E_NOMEM, "no memory for the members");
    unsigned loaded = 0;
    for (; loaded < container->count && status == UNIQD_OK; loaded++) {
        items[loaded] = (struct saved){container->names[loaded], &arrays[loaded]};
        status = container_load(container, loaded, &arrays[loaded], err);
    }
    if (status == UNIQD_OK) status = save(call, items, loaded, err);
    while (loaded) array_release(&arrays[--loaded]);
    free(arrays);
    free(items);
    return status;
}

uniqd_status run_ls(struct invocation *call, uniqd_error *err) {
    const uniqd_listing *listing = &call->names;
    struct answer *answer = &call->answer;
    struct properties *lines;
    TRY(uniqd_list(call->client, &call->names, err));
    TRY(answer_add_parts(answer, "arrays", (unsigned)listing->count, &lines, err));
    TRY(answer_add_backing(answer, listing->count, sizeof(struct short_text), err));
    answer->is_tabular = true;
    struct short_text *dates = answer->backing;
    struct time_unit seconds;
    time_unit_parse("M8[s]", &seconds);
    for (uint64_t i = 0; i < listing->count; i++) {
        const uniqd_entry *entry = &listing->entries[i];
        snprintf(dates[i].text, sizeof dates[i].text, "%.64sZ",
                 time_text(entry->stored_at, seconds).text);
        add_text(&lines[i], "name", entry->name);
        add_text(&lines[i], "owner", entry->owner);
        add_bool(&lines[i], "public", entry->is_public);
        add_number(&lines[i], "members", entry->member_count);
        add_bytes(&lines[i], "bytes", entry->bytes);
        add_text(&lines[i], "stored", dates[i].text);
        add_text(&lines[i], "damage", entry->damage);
    }
    add_number(&answer->properties, "other_arrays", listing->other_arrays)->detail = true;
    add_number(&answer->properties, "other_bytes", listing->other_bytes)->detail = true;
    add_hidden_address(call);
    return UNIQD_OK;
}

uniqd_status run_rm(struct invocation *call, uniqd_error *err) {
    const char *name = args_name(&call->args);
    add_text(&call->answer.properties, "removed", name)->detail = true;
    return uniqd_remove(call->client, name, err);
}
