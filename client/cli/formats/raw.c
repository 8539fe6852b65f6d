#include "client/cli/formats/raw.h"

#include <stdlib.h>

#include "client/files/arrays/time_unit.h"
#include "client/files/formats/descr.h"
#include "proto/model/names.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

static uniqd_type type_named(const char *name) {
    /* The last that fits counts. ml_dtypes' float8_e4m3 has infinities, so it is not ours. */
    static const char *const kinds[][2] = {
        {"int", "i"},     {"uint", "u"},     {"float", "f"},       {"bfloat", "bf"},
        {"complex", "c"}, {"float8_", "f8"}, {"float8_e4m3", "?"}, {"float8_e4m3fn", "f8e4m3"}};
    char ours[16];
    snprintf(ours, sizeof ours, "%s", name);
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (after_prefix(name, kinds[i][0]))
            snprintf(ours, sizeof ours, "%s%s", kinds[i][1], name + strlen(kinds[i][0]));
    for (uniqd_type type = UNIQD_BOOL; type < (uniqd_type)TYPE_LIMIT; type++)
        if (type_size(type) && type < UNIQD_TIME && strcmp(ours, type_name(type)) == 0) return type;
    return UNIQD_NO_TYPE;
}

bool raw_parse_dtype(const char *text, struct field *out) {
    const bool has_order = strspn(text, "<>|=") == 1;
    const char *code = text + has_order;
    /* i8 and u8 are bytes to us, but 64 bits to NumPy, whose codes come with a byte order. */
    const uniqd_type ours = type_named(code), numpys = descr_type(code);
    *out = (struct field){.type = numpys && (has_order || !ours) ? numpys : ours};
    if (strlen(code) < sizeof out->code && time_unit_parse(code, &(struct time_unit){0})) {
        snprintf(out->code, sizeof out->code, "%s", code);
        out->type = *code == 'M' ? UNIQD_TIME : UNIQD_DURATION;
    }
    out->bytes = (uint32_t)type_size(out->type);
    out->big_endian = text[0] == '>' && out->bytes > 1;
    return out->type;
}

uniqd_status raw_open(struct file_reader *reader, struct input *input, uniqd_error *err) {
    const struct read_options *options = reader->options;
    struct field field;
    if (!options->dtype || !raw_parse_dtype(options->dtype, &field))
        return error_set(err, UNIQD_E_INVALID,
                         "it is not .npy, .npz, .safetensors or UTF-8 text; for raw binary, give "
                         "the type of its numbers, as in --dtype f32 or --dtype '>i2'");
    input->took_dtype = input->took_offset = true;
    struct array *array = input->array;
    struct contents contents;
    TRY(reader_contents(reader, &contents, err));
    array->memory = contents.memory;
    const uint64_t offset = options->offset ? strtoull(options->offset, NULL, 10) : 0;
    if (offset > contents.bytes)
        return error_set(err, UNIQD_E_INVALID, "--offset is past the end of its %s",
                         text_counted(contents.bytes, "byte").text);
    const uint64_t bytes = contents.bytes - offset;
    if (bytes % field.bytes)
        return error_set(
            err, UNIQD_E_INVALID,
            "its %s%s are no whole number of %s; it is truncated, or --dtype or --offset is wrong",
            text_counted(bytes, "byte").text, offset ? " after the offset" : "",
            field_type_name(&field));
    array->data = contents.data + offset;
    array->shape = (struct array_shape){1, {bytes / field.bytes}};
    TRY(layout_add(&array->layout, field, err));
    return array_measure(array, err);
}
