#include "client/cli/arrays/convert.h"

#include "proto/util/base.h"
#include "proto/util/error.h"

bool conversion_applies(const struct conversion *conversion, const struct layout *layout) {
    for (unsigned i = 0; i < layout->count; i++)
        if (conversion->applies_to(&layout->fields[i])) return true;
    return false;
}

static void copy_field(const struct array *array, struct array *out, unsigned index) {
    const struct field *from = &array->layout.fields[index], *to = &out->layout.fields[index];
    for (uint64_t i = 0; i < array->length; i++)
        memcpy(out->memory.start + i * out->stride + to->offset,
               array->data + i * array->stride + from->offset, from->bytes);
}

static uniqd_status fill(const struct array *array, const struct conversion *conversion,
                         struct array *out, uniqd_error *err) {
    const struct layout *layout = &array->layout;
    out->layout.is_record = layout->is_record;
    for (unsigned i = 0; i < layout->count; i++) {
        struct field field = layout->fields[i];
        if (conversion->applies_to(&field)) TRY(conversion->describe(array, &field, err));
        TRY(layout_add(&out->layout, field, err));
    }
    TRY(array_reserve(out, err));
    for (unsigned i = 0; i < layout->count; i++) {
        if (conversion->applies_to(&layout->fields[i])) TRY(conversion->write(array, out, i, err));
        else copy_field(array, out, i);
    }
    return UNIQD_OK;
}

uniqd_status array_convert(struct array *array, const struct conversion *conversion,
                           uniqd_error *err) {
    if (!conversion_applies(conversion, &array->layout)) return UNIQD_OK;
    struct array converted = {array->name, .shape = array->shape, .length = array->length};
    const uniqd_status status = fill(array, conversion, &converted, err);
    array_release(array);
    *array = converted;
    return status;
}
