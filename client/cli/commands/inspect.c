#include "client/cli/commands/inspect.h"

#include "proto/base.h"
#include "proto/error.h"

static uniqd_status describe_fields(const struct layout *layout, struct answer *answer,
                                    uniqd_error *err) {
    TRY(answer_add_parts(answer, "fields", layout->count, err));
    for (unsigned i = 0; i < layout->count; i++) {
        const struct field *field = &layout->fields[i];
        add_text(&answer->parts[i], "name", field->name);
        add_text(&answer->parts[i], "type", field_type_name(field));
        add_number(&answer->parts[i], "count", *field->axes ? field->count : 1);
        add_number(&answer->parts[i], "offset", field->offset);
    }
    return UNIQD_OK;
}

uniqd_status run_info(struct invocation *call, uniqd_error *err) {
    const struct array *array = &call->inputs[SOURCE_A];
    const struct layout *layout = &array->layout;
    struct facts *facts = &call->answer.facts;
    add_text(facts, "type", layout->is_record ? "record" : field_type_name(layout->fields));
    add_fact(facts, (struct fact){"shape", FACT_SHAPE, .shape = &array->shape});
    add_number(facts, "count", array->length);
    add_number(facts, "bytes", array->length * layout->size);
    add_text(facts, "order", array->order == ORDER_F ? "F" : "C");
    add_text(facts, "byte_order", layout_is_big_endian(layout) ? "big" : "little");
    return layout->is_record ? describe_fields(layout, &call->answer, err) : UNIQD_OK;
}

static void describe_device(const uniqd_device_report *device, struct facts *facts) {
    add_text(facts, "place", uniqd_place_name(device->place));
    add_fact(facts, (struct fact){"gpu", device->place == UNIQD_ON_GPU ? FACT_NUMBER : FACT_NOTHING,
                                  .number = device->gpu});
    add_text(facts, "name", device->name);
    add_number(facts, "lanes", device->lanes);
    add_number(facts, "memory_used", device->memory_used);
    add_number(facts, "memory_limit", device->memory_limit);
    add_number(facts, "jobs_done", device->jobs_done);
}

static uniqd_status fail_at_address(const struct invocation *call, uniqd_status status,
                                    const uniqd_error *cause, uniqd_error *err) {
    return error_set(err, status, "%s: %s", text_shortened(uniqd_address(call->client)).text,
                     cause->message);
}

uniqd_status run_status(struct invocation *call, uniqd_error *err) {
    uniqd_error cause;
    const uniqd_status status = uniqd_get_report(call->client, &call->report, &cause);
    if (status != UNIQD_OK) return fail_at_address(call, status, &cause, err);

    const uniqd_report *report = &call->report;
    struct answer *answer = &call->answer;
    add_text(&answer->facts, "address", uniqd_address(call->client));
    add_text(&answer->facts, "version", report->version);
    add_number(&answer->facts, "pid", report->pid);
    add_number(&answer->facts, "uptime_s", report->uptime_s);
    add_number(&answer->facts, "connections", report->connections);
    add_number(&answer->facts, "arrays", report->arrays);
    add_number(&answer->facts, "jobs_active", report->jobs_active);
    add_text(&answer->facts, "no_gpu_reason", report->no_gpu_reason);
    TRY(answer_add_parts(answer, "devices", report->device_count, err));
    for (unsigned i = 0; i < report->device_count; i++)
        describe_device(&report->devices[i], &answer->parts[i]);
    return UNIQD_OK;
}

uniqd_status run_ping(struct invocation *call, uniqd_error *err) {
    uniqd_error cause;
    const uint64_t start = now_us();
    const uniqd_status status = uniqd_ping(call->client, &cause);
    call->round_trip_us = now_us() - start;
    if (status != UNIQD_OK) return fail_at_address(call, status, &cause, err);
    add_text(&call->answer.facts, "address", uniqd_address(call->client));
    add_number(&call->answer.facts, "round_trip_us", call->round_trip_us);
    return UNIQD_OK;
}
