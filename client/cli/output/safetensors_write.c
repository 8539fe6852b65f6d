#include "client/cli/output/safetensors_write.h"

#include <errno.h>

#include "client/cli/arrays/arrange.h"
#include "client/cli/formats/safetensors.h"
#include "client/cli/write.h"
#include "proto/util/error.h"

enum { DATA_ALIGNMENT = 8 };

static uniqd_status no_memory(uniqd_error *err) {
    return error_set(err, UNIQD_E_NOMEM, "no memory for a .safetensors header");
}

static uniqd_status add_entry(json_t *header, const struct saved *item, uint64_t *end,
                              uniqd_error *err) {
    struct array *array = item->array;
    const struct field *field = array->layout.fields;
    if (array->layout.is_record || field->dictionary || *field->code)
        return error_set(err, UNIQD_E_INVALID,
                         ".safetensors holds only numbers, but %s is %s; end the name in .npz",
                         array->name.text, layout_type_name(&array->layout));
    TRY(array_fetch(array, err));
    TRY(array_compact(array, err));
    errno = 0;
    json_t *shape = json_array();
    int failed = 0;
    for (unsigned axis = 0; axis < array->shape.rank; axis++)
        failed |= json_array_append_new(shape, json_integer((json_int_t)array->shape.axes[axis]));
    const json_int_t begin = (json_int_t)*end;
    *end += array->length * array->stride;
    json_t *entry = json_pack("{s:s, s:o, s:[I,I]}", "dtype", tensor_type_name(field->type),
                              "shape", shape, "data_offsets", begin, (json_int_t)*end);
    if (json_object_set_new(header, item->name, entry) == 0 && !failed) return UNIQD_OK;
    if (errno == ENOMEM) return no_memory(err);
    return error_set(err, UNIQD_E_INVALID, "%s needs a name in UTF-8 for a .safetensors header",
                     array->name.text);
}

uniqd_status safetensors_prepare(const struct saved *items, unsigned count, char **header,
                                 uniqd_error *err) {
    json_t *entries = json_object();
    if (!entries) return no_memory(err);
    uniqd_status status = UNIQD_OK;
    uint64_t end = 0;
    for (unsigned i = 0; i < count && status == UNIQD_OK; i++)
        status = add_entry(entries, &items[i], &end, err);
    *header = json_dumps(entries, JSON_COMPACT);
    json_decref(entries);
    TRY(status);
    return *header ? UNIQD_OK : no_memory(err);
}

bool safetensors_write(int fd, const char *header, const struct saved *items, unsigned count) {
    const uint64_t length = strlen(header), padded = round_up(length, DATA_ALIGNMENT);
    bool written = write_all(fd, (const char *)&padded, sizeof padded) &&
                   write_all(fd, header, length) && write_all(fd, "        ", padded - length);
    for (unsigned i = 0; written && i < count; i++)
        written =
            write_all(fd, items[i].array->data, items[i].array->length * items[i].array->stride);
    return written;
}
