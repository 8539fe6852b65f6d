#include "proto/model/zip_layout.h"

#include "proto/util/base.h"

static size_t alignment_of(uniqd_type type) { return MAX(type_size(type_part(type)), 1); }

uniqd_record record_lay_out(uniqd_field *fields, uint32_t count) {
    uint64_t size = 0, alignment = 1;
    for (uniqd_field *field = fields; field < fields + count; field++) {
        field->offset = 0;
        if (type_is_auxiliary(field->type)) continue;
        field->offset = (uint32_t)round_up(size, alignment_of(field->type));
        size = field->offset + type_size(field->type) * MAX(field->count, 1);
        alignment = MAX(alignment, alignment_of(field->type));
    }
    for (uniqd_field *field = fields; field < fields + count; field++)
        if (field->type == UNIQD_MISSING) field->offset = (uint32_t)size++;
    return (uniqd_record){(uint32_t)MIN(round_up(size, alignment), UINT32_MAX), count, fields};
}

uniqd_array child_for_field(const uniqd_field *field, uint64_t length,
                            struct child_layout *layout) {
    if (!field->count) return (uniqd_array){field->type, .length = length};
    layout->field = (uniqd_field){.type = field->type, .count = field->count};
    layout->record =
        (uniqd_record){(uint32_t)type_size(field->type) * field->count, 1, &layout->field};
    return (uniqd_array){UNIQD_RECORD, length, .record = &layout->record};
}

uint64_t children_lay_out(uniqd_array *children, uint32_t count) {
    uint64_t end = 0;
    for (uniqd_array *child = children; child < children + count; child++) {
        child->offset = round_up(end, CHILD_ALIGNMENT);
        end = child->offset + array_bytes(child);
    }
    return end;
}
