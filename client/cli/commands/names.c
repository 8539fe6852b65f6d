/* put, get, ls and rm. */
#include <stdlib.h>

#include "client/cli/arrays/time_unit.h"
#include "client/cli/commands/server.h"
#include "client/cli/formats/named.h"
#include "client/cli/output/output.h"
#include "client/cli/progress.h"
#include "proto/util/error.h"

static void add_totals(struct invocation *call, unsigned members, uint64_t bytes) {
    struct facts *facts = &call->answer.facts;
    add_text(facts, "name", request_name(&call->request));
    add_number(facts, "members", members);
    add_bytes(facts, "bytes", bytes);
}

static uniqd_status write_members(struct invocation *call, uniqd_writer *writer, uint64_t *bytes,
                                  uniqd_error *err) {
    struct container *container = &call->containers[SOURCE_A];
    TRY(container_sort(container, call->request.given[OPTION_STRIP_PREFIX], err));
    for (unsigned i = 0; i < container->count; i++) {
        struct array array;
        progress_at_member(i, container->count);
        uniqd_status status = container_load(container, i, &array, err);
        if (status == UNIQD_OK) status = named_write(writer, container->names[i], &array, err);
        *bytes += array_data_bytes(&array);
        array_release(&array);
        TRY(status);
    }
    return UNIQD_OK;
}

uniqd_status run_put(struct invocation *call, uniqd_error *err) {
    struct array *array = &call->inputs[SOURCE_A];
    const uniqd_visibility visibility =
        call->request.given[OPTION_PUBLIC] ? UNIQD_PUBLIC : UNIQD_PRIVATE;
    uniqd_writer *writer;
    uint64_t bytes = 0;
    TRY(uniqd_put_begin(call->client, request_name(&call->request), visibility,
                        array->layout.is_picked ? 0 : array_data_bytes(array), &writer, err));
    const uniqd_status status = call->has_containers ? write_members(call, writer, &bytes, err)
                                                     : named_write(writer, "", array, err);
    if (status != UNIQD_OK) {
        uniqd_put_abandon(writer);
        return status;
    }
    TRY(uniqd_put_commit(writer, err));
    if (call->has_containers) add_totals(call, call->containers[SOURCE_A].count, bytes);
    else add_totals(call, 1, array_data_bytes(array));
    return UNIQD_OK;
}

static uniqd_status save(struct invocation *call, const struct saved *items, unsigned count,
                         uniqd_error *err) {
    TRY(output_save(call->request.given[OPTION_OUTPUT], items, count, err));
    uint64_t bytes = 0;
    for (unsigned i = 0; i < count; i++) bytes += array_data_bytes(items[i].array);
    add_totals(call, count, bytes);
    return UNIQD_OK;
}

uniqd_status run_get(struct invocation *call, uniqd_error *err) {
    if (!call->has_containers)
        return save(call, &(struct saved){"values", &call->inputs[SOURCE_A]}, 1, err);
    struct container *container = &call->containers[SOURCE_A];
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
    struct facts *lines;
    TRY(uniqd_list(call->client, &call->names, err));
    TRY(answer_add_parts(answer, "arrays", (unsigned)listing->count, &lines, err));
    TRY(answer_add_backing(answer, listing->count, sizeof(struct phrase), err));
    answer->is_tabular = true;
    struct phrase *dates = answer->backing;
    struct time_unit seconds;
    time_unit_parse("M8[s]", &seconds);
    for (uint64_t i = 0; i < listing->count; i++) {
        const uniqd_entry *entry = &listing->entries[i];
        snprintf(dates[i].text, sizeof dates[i].text, "%.64sZ",
                 time_text(entry->stored_at, seconds).text);
        add_text(&lines[i], "name", entry->name);
        add_text(&lines[i], "owner", entry->owner);
        add_fact(&lines[i], (struct fact){"public", FACT_TRUTH, .number = entry->is_public});
        add_number(&lines[i], "members", entry->member_count);
        add_bytes(&lines[i], "bytes", entry->bytes);
        add_text(&lines[i], "stored", dates[i].text);
        add_text(&lines[i], "damage", entry->damage);
    }
    add_detail(&answer->facts, "other_arrays", listing->other_arrays);
    add_detail(&answer->facts, "other_bytes", listing->other_bytes);
    add_hidden_address(call);
    return UNIQD_OK;
}

uniqd_status run_rm(struct invocation *call, uniqd_error *err) {
    const char *name = request_name(&call->request);
    add_fact(&call->answer.facts,
             (struct fact){"removed", FACT_TEXT, .text = name, .detail = true});
    return uniqd_remove(call->client, name, err);
}
