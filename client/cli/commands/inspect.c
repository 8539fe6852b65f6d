#include "client/cli/commands/inspect.h"

#include "client/cli/commands/selection.h"
#include "proto/util/error.h"

static uniqd_status describe_fields(const struct layout *layout, struct answer *answer,
                                    uniqd_error *err) {
    struct properties *parts;
    TRY(answer_add_parts(answer, "fields", layout->count, &parts, err));
    for (unsigned i = 0; i < layout->count; i++) {
        const struct field *field = &layout->fields[i];
        add_text(&parts[i], "name", field->name);
        add_text(&parts[i], "type", field_type_name(field));
        add_number(&parts[i], "count", *field->axes ? field->count : 1);
        add_number(&parts[i], "offset", field->offset);
    }
    return UNIQD_OK;
}

uniqd_status run_info(struct invocation *call, uniqd_error *err) {
    const struct array *array = &call->inputs[INPUT_A];
    const struct layout *layout = &array->layout;
    struct properties *properties = &call->answer.properties;
    add_text(properties, "type", layout_type_name(layout));
    add_shape_if(properties, "shape", true, &array->shape);
    add_number(properties, "count", array->length);
    add_number(properties, "bytes", array_data_bytes(array));
    add_text(properties, "order", array->order == ORDER_F ? "F" : "C");
    add_text(properties, "byte_order", layout_is_big_endian(layout) ? "big" : "little");
    return layout->is_record ? describe_fields(layout, &call->answer, err) : UNIQD_OK;
}

/* What a line of the table points to. */
struct member_info {
    struct short_text type;
    struct array_shape shape;
    uniqd_error note;
};

static uniqd_status describe_member(struct container *container, unsigned index,
                                    struct member_info *form, struct properties *line,
                                    uniqd_error *err) {
    struct array array;
    const uniqd_status status = container_load(container, index, &array, err);
    const bool is_known = status == UNIQD_OK;
    const char *unknown = container->format->is_table ? "unclear" : "unsupported";
    form->type = text_shortened(is_known ? layout_type_name(&array.layout) : unknown);
    form->shape = array.shape;
    if (!is_known) form->note = *err;
    add_text(line, "name", container->names[index]);
    add_text(line, "type", form->type.text);
    add_shape_if(line, "shape", is_known, &form->shape);
    add_number_if(line, "count", is_known, array.length);
    add_text(line, "note", form->note.message);
    array_release(&array);
    return status == UNIQD_E_UNAVAILABLE ? UNIQD_OK : status;
}

uniqd_status list_members(struct invocation *call, uniqd_error *err) {
    struct container *container = &call->containers[INPUT_A];
    struct answer *answer = &call->answer;
    bool has_total = true;
    TRY(selection_check(call, err));
    TRY(answer_begin_members(answer, container->count, sizeof(struct member_info), err));
    for (unsigned i = 0; i < container->count; i++) {
        if (!member_is_chosen(&call->args, container->names[i])) continue;
        struct properties *line = &answer->parts->items[answer->parts->count++];
        TRY(describe_member(container, i, (struct member_info *)answer->backing + i, line, err));
        const struct property *count = property_named(line, "count");
        call->members.elements += count->number;
        has_total &= count->kind == PROPERTY_NUMBER;
    }
    add_number_if(&answer->properties, "count", has_total, call->members.elements)->detail = true;
    return UNIQD_OK;
}
