#include "client/files/formats/safetensors.h"

#include <errno.h>
#include <stdlib.h>

#include "client/files/arrays/arrange.h"
#include "client/files/util/write.h"
#include "proto/model/names.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

static const struct {
    const char *name;
    uniqd_type type;
    uint8_t bits; /* of a type that no job can use */
} types[] = {
    {"BOOL", .type = UNIQD_BOOL},
    {"I8", .type = UNIQD_I8},
    {"I16", .type = UNIQD_I16},
    {"I32", .type = UNIQD_I32},
    {"I64", .type = UNIQD_I64},
    {"U8", .type = UNIQD_U8},
    {"U16", .type = UNIQD_U16},
    {"U32", .type = UNIQD_U32},
    {"U64", .type = UNIQD_U64},
    {"F8_E4M3", .type = UNIQD_F8E4M3},
    {"F8_E5M2", .type = UNIQD_F8E5M2},
    {"F16", .type = UNIQD_F16},
    {"BF16", .type = UNIQD_BF16},
    {"F32", .type = UNIQD_F32},
    {"F64", .type = UNIQD_F64},
    {"C64", .type = UNIQD_C64},
    {"F8_E8M0", .bits = 8},
    {"F8_E4M3FNUZ", .bits = 8},
    {"F8_E5M2FNUZ", .bits = 8},
    {"F6_E2M3", .bits = 6},
    {"F6_E3M2", .bits = 6},
    {"F4", .bits = 4},
};

static const char *tensor_type_name(uniqd_type type) {
    for (size_t i = 0; i < COUNT_OF(types); i++)
        if (types[i].type == type) return types[i].name;
    return NULL;
}

static bool read_whole(const json_t *list, size_t index, uint64_t *out) {
    const json_t *number = json_array_get(list, index);
    *out = (uint64_t)json_integer_value(number);
    return json_is_integer(number) && *out <= INT64_MAX;
}

static bool read_shape(const json_t *list, struct array_shape *out) {
    if (!json_is_array(list) || json_array_size(list) > MAX_AXES) return false;
    for (out->rank = 0; out->rank < json_array_size(list); out->rank++)
        if (!read_whole(list, out->rank, &out->axes[out->rank])) return false;
    return true;
}

/* The field has no bytes if its type is one that we have never heard of. */
static uniqd_status describe(const struct tensor *tensor, struct field *field,
                             struct array_shape *shape, uniqd_error *err) {
    const char *dtype = string_of(json_object_get(tensor->entry, "dtype"));
    if (!dtype || !read_shape(json_object_get(tensor->entry, "shape"), shape))
        return error_set(err, UNIQD_E_INVALID, "the tensor '%s' has no valid dtype and shape",
                         text_shortened(tensor->name).text);
    *field = (struct field){0};
    for (size_t i = 0; i < COUNT_OF(types); i++) {
        if (strcmp(dtype, types[i].name) != 0) continue;
        field->type = types[i].type;
        field->bytes = (uint32_t)(divide_up(types[i].bits, 8) + type_size(types[i].type));
        field->bits = types[i].bits % 8;
    }
    if (!field->type) {
        field->unsupported = "numbers of another type";
        snprintf(field->code, sizeof field->code, "%s", dtype);
    }
    return UNIQD_OK;
}

uniqd_status tensor_load(const struct tensor *tensor, struct array *out, uniqd_error *err) {
    struct field field;
    TRY(describe(tensor, &field, &out->shape, err));
    if (!field.bytes)
        return error_set(err, UNIQD_E_UNAVAILABLE, "it has the unknown element type '%s'",
                         field.code);
    TRY(layout_add(&out->layout, field, err));
    out->data = tensor->data;
    return array_measure(out, err);
}

static uniqd_status read_tensor(struct tensor *tensor, uniqd_error *err) {
    const struct short_text name = text_shortened(tensor->name);
    const json_t *offsets = json_object_get(tensor->entry, "data_offsets");
    if (json_array_size(offsets) != 2 || !read_whole(offsets, 0, &tensor->begin) ||
        !read_whole(offsets, 1, &tensor->end) || tensor->end < tensor->begin)
        return error_set(err, UNIQD_E_INVALID, "the tensor '%s' has no valid data_offsets",
                         name.text);
    struct field field;
    struct array_shape shape;
    TRY(describe(tensor, &field, &shape, err));
    const uint64_t bytes = tensor->end - tensor->begin;
    uint64_t bits;
    const bool overflows = __builtin_mul_overflow(shape_length(&shape, 0, shape.rank),
                                                  field.bits ? field.bits : 8 * field.bytes, &bits);
    if (!field.bytes || (!overflows && bits % 8 == 0 && bits / 8 == bytes)) return UNIQD_OK;
    return error_set(err, UNIQD_E_INVALID, "the shape of the tensor '%s' does not fit its %s",
                     name.text, text_counted(bytes, "byte").text);
}

static int by_place(const void *left, const void *right) {
    const struct tensor *a = left, *b = right;
    if (a->begin != b->begin) return a->begin < b->begin ? -1 : 1;
    if (a->end != b->end) return a->end < b->end ? -1 : 1;
    return strcmp(a->name, b->name);
}

/* The format has the tensors cover the rest of the file, with no gap and no overlap. */
static uniqd_status place_tensors(struct shard *shard, uint64_t start, uniqd_error *err) {
    qsort(shard->tensors, shard->count, sizeof *shard->tensors, by_place);
    uint64_t end = 0;
    for (unsigned i = 0; i < shard->count; end = shard->tensors[i++].end)
        if (shard->tensors[i].begin != end)
            return error_set(err, UNIQD_E_INVALID, "the tensor '%s' %s the one before it",
                             text_shortened(shard->tensors[i].name).text,
                             shard->tensors[i].begin < end ? "overlaps" : "leaves a gap after");
    TRY(contents_check_size(end, shard->contents.bytes - start, err));
    for (unsigned i = 0; i < shard->count; i++)
        shard->tensors[i].data = shard->contents.data + start + shard->tensors[i].begin;
    return UNIQD_OK;
}

uniqd_status shard_open(struct file_reader *reader, struct shard *out, uniqd_error *err) {
    TRY(reader_contents(reader, &out->contents, err));
    uint64_t header_bytes = 0;
    memcpy(&header_bytes, out->contents.data, MIN(sizeof header_bytes, out->contents.bytes));
    if (out->contents.bytes < sizeof header_bytes ||
        header_bytes > out->contents.bytes - sizeof header_bytes)
        return error_set(
            err, UNIQD_E_INVALID,
            "it is truncated, or no .safetensors file: it ends inside a header that claims %s",
            text_bytes(header_bytes).text);
    TRY(parse_json_object(out->contents.data + sizeof header_bytes, header_bytes, &out->header,
                          err));
    out->tensors = calloc(json_object_size(out->header) + 1, sizeof *out->tensors);
    if (!out->tensors) return error_set(err, UNIQD_E_NOMEM, "no memory for its tensors");
    const char *name;
    json_t *entry;
    json_object_foreach(out->header, name, entry) {
        if (strcmp(name, "__metadata__") == 0) continue;
        out->tensors[out->count] = (struct tensor){name, .entry = entry};
        TRY(read_tensor(&out->tensors[out->count++], err));
    }
    return place_tensors(out, sizeof header_bytes + header_bytes, err);
}

void shard_close(struct shard *shard) {
    free(shard->tensors);
    json_decref(shard->header);
    memory_release(&shard->contents.memory);
}

/* Writing */

enum { DATA_ALIGNMENT = 8 };

static uniqd_status no_memory(uniqd_error *err) {
    return error_set(err, UNIQD_E_NOMEM, "no memory for a .safetensors header");
}

static uniqd_status add_entry(json_t *header, const struct saved *item, uint64_t *end,
                              uniqd_error *err) {
    struct array *array = item->array;
    const struct field *field = array->layout.fields;
    if (array->layout.is_record || *field->code)
        return error_set(err, UNIQD_E_INVALID,
                         ".safetensors holds only numbers, but %s is %s; end the name in .npz",
                         array->name.text, layout_type_name(&array->layout));
    const char *dtype = tensor_type_name(field->type);
    if (!dtype)
        return error_set(err, UNIQD_E_INVALID,
                         ".safetensors has no type for %s, which is %s; end the name in .npz",
                         array->name.text, layout_type_name(&array->layout));
    TRY(array_fetch(array, err));
    TRY(array_pack(array, err));
    errno = 0;
    json_t *shape = json_array();
    int failed = 0;
    for (unsigned axis = 0; axis < array->shape.rank; axis++)
        failed |= json_array_append_new(shape, json_integer((json_int_t)array->shape.axes[axis]));
    const json_int_t begin = (json_int_t)*end;
    *end += array->length * array->stride;
    json_t *entry = json_pack("{s:s, s:o, s:[I,I]}", "dtype", dtype, "shape", shape, "data_offsets",
                              begin, (json_int_t)*end);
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

bool safetensors_write(FILE *to, const char *header, const struct saved *items, unsigned count) {
    const uint64_t length = strlen(header), padded = round_up(length, DATA_ALIGNMENT);
    bool written = fwrite_all(to, &padded, sizeof padded) && fwrite_all(to, header, length) &&
                   fwrite_all(to, "        ", padded - length);
    for (unsigned i = 0; written && i < count; i++)
        written =
            fwrite_all(to, items[i].array->data, items[i].array->length * items[i].array->stride);
    return written;
}
