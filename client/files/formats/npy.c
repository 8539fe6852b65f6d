#include "client/files/formats/npy.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "client/files/formats/descr.h"
#include "client/files/util/progress.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

/* NumPy itself stops at 10,000 bytes unless it is told to trust the file. */
#define MAX_HEADER_BYTES MIB
#define READ_BYTES (16 * MIB)

enum { HEADER_ALIGNMENT = 64 };

/* The header is a Python dictionary. */
struct header_parser {
    struct array *array;
    unsigned seen; /* a bit for each of entries[] */
};

static uniqd_status parse_descr(struct literal *literal, struct array *array) {
    return descr_read(literal, &array->layout);
}

static uniqd_status parse_order(struct literal *literal, struct array *array) {
    if (literal_take(literal, "True")) array->order = ORDER_F;
    else if (literal_take(literal, "False")) array->order = ORDER_C;
    else return literal_expected(literal, "True or False");
    return UNIQD_OK;
}

static uniqd_status parse_shape(struct literal *literal, struct array *array) {
    return literal_shape(literal, &array->shape);
}

static const struct {
    const char *key;
    uniqd_status (*parse)(struct literal *, struct array *);
} entries[] = {{"descr", parse_descr}, {"fortran_order", parse_order}, {"shape", parse_shape}};

static uniqd_status parse_entry(struct literal *literal, void *context) {
    struct header_parser *header = context;
    char key[32] = "";
    TRY(literal_string(literal, key, sizeof key));
    TRY(literal_require(literal, ":"));
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        if (strcmp(key, entries[i].key) != 0 || header->seen & 1U << i) continue;
        header->seen |= 1U << i;
        return entries[i].parse(literal, header->array);
    }
    return error_set(literal->err, UNIQD_E_INVALID,
                     "the .npy header has the unknown or repeated key '%s'", key);
}

static uniqd_status parse_header(const char *text, size_t bytes, bool is_utf8, struct array *out,
                                 uniqd_error *err) {
    struct literal literal = {text, text, is_utf8, err};
    struct header_parser header = {.array = out};
    TRY(literal_items(&literal, "{", "}", parse_entry, &header));
    literal_take(&literal, "");
    if (literal.at != text + bytes) return literal_expected(&literal, "only spaces");
    /* Its newline was converted, and so was every byte of the data that looked like one. */
    if (text[bytes - 1] == '\r')
        return error_set(err, UNIQD_E_INVALID,
                         "its line endings were converted, which damages the data; write or copy "
                         "it again in binary mode");
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        if (!(header.seen & 1U << i))
            return error_set(err, UNIQD_E_INVALID, "the .npy header lacks '%s'", entries[i].key);
    return array_measure(out, err);
}

static uniqd_status read_exactly(FILE *file, void *to, size_t bytes, uniqd_error *err) {
    if (fread(to, 1, bytes, file) == bytes) return UNIQD_OK;
    if (ferror(file)) return error_from_errno(err, UNIQD_E_SYSTEM, "cannot read it");
    return error_set(err, UNIQD_E_INVALID, "it is truncated: it ends inside the .npy header");
}

uniqd_status npy_read_header(FILE *file, struct array *out, uint64_t *header_bytes,
                             uniqd_error *err) {
    uint8_t version[2];
    TRY(read_exactly(file, version, sizeof version, err));
    if (version[0] < 1 || version[0] > 3 || version[1])
        return error_set(err, UNIQD_E_INVALID, "it has the unknown .npy version %d.%d", version[0],
                         version[1]);
    uint32_t bytes = 0;
    const size_t length_bytes = version[0] == 1 ? 2 : 4;
    TRY(read_exactly(file, &bytes, length_bytes, err));
    *header_bytes = NPY_MAGIC_BYTES + sizeof version + length_bytes + bytes;
    if (bytes > MAX_HEADER_BYTES)
        return error_set(err, UNIQD_E_LIMIT, "its header claims to be %s long; the limit is %s",
                         text_bytes(bytes).text, text_bytes(MAX_HEADER_BYTES).text);
    char *text = calloc(bytes + 1, 1);
    if (!text) return error_set(err, UNIQD_E_NOMEM, "no memory for its header");
    uniqd_status status = read_exactly(file, text, bytes, err);
    if (status == UNIQD_OK) status = parse_header(text, bytes, version[0] == 3, out, err);
    free(text);
    return status;
}

uniqd_status npy_read_data(FILE *file, struct array *array, uniqd_error *err) {
    const uint64_t bytes = array->length * array->stride;
    uniqd_error cause;
    if (array_reserve(array, &cause) != UNIQD_OK)
        return error_set(err, UNIQD_E_NOMEM, "no room for the data that its header promises: %s",
                         cause.message);
    progress_begin("reading", array->name.text, bytes);
    uint64_t present = 0;
    while (present < bytes && !feof(file) && !ferror(file)) {
        const size_t got =
            fread(array->memory.start + present, 1, MIN(bytes - present, READ_BYTES), file);
        progress_add(got);
        present += got;
    }
    if (present == bytes) present += fgetc(file) != EOF;
    if (ferror(file)) return error_from_errno(err, UNIQD_E_SYSTEM, "cannot read it");
    return contents_check_size(array_data_bytes(array), present, err);
}

uniqd_status npy_open(struct file_reader *reader, struct input *input, uniqd_error *err) {
    struct array *array = input->array;
    uint64_t header_bytes;
    TRY(npy_read_header(reader->file, array, &header_bytes, err));
    input->took_dtype |= descr_read_opaque_as(&array->layout, reader->opaque_type);
    struct contents contents;
    if (!reader_map(reader, 0, &contents)) return npy_read_data(reader->file, array, err);
    array->memory = contents.memory;
    array->data = contents.data;
    return contents_check_size(array_data_bytes(array), contents.bytes, err);
}

static uniqd_status make_dictionary(const struct array *array, struct npy_header *out,
                                    uniqd_error *err) {
    FILE *text = open_memstream(&out->data, &out->bytes);
    if (!text) return error_set(err, UNIQD_E_NOMEM, "no memory for a .npy header");
    fputs("{'descr': ", text);
    descr_write(text, &array->layout);
    fputs(", 'fortran_order': False, 'shape': (", text);
    for (unsigned axis = 0; axis < array->shape.rank; axis++)
        fprintf(text, "%" PRIu64 ",", array->shape.axes[axis]);
    fputs("), }", text);
    const bool failed = ferror(text);
    if (fclose(text) == 0 && !failed) return UNIQD_OK;
    return error_set(err, UNIQD_E_NOMEM, "no memory for a .npy header");
}

/* The oldest that can hold it, since every reader knows 1.0. */
static char version_for(const struct npy_header *dictionary) {
    for (size_t i = 0; i < dictionary->bytes; i++)
        if ((unsigned char)dictionary->data[i] > 0x7f) return 3;
    return dictionary->bytes + HEADER_ALIGNMENT > UINT16_MAX ? 2 : 1;
}

uniqd_status npy_make_header(const struct array *array, struct npy_header *out, uniqd_error *err) {
    *out = (struct npy_header){0};
    TRY(make_dictionary(array, out, err));
    const char start[] = {'\x93', 'N', 'U', 'M', 'P', 'Y', version_for(out), 0};
    const size_t preamble = sizeof start + (start[NPY_MAGIC_BYTES] == 1 ? 2 : 4);
    const size_t bytes = round_up(preamble + out->bytes + 1, HEADER_ALIGNMENT);
    char *data = malloc(bytes);
    if (!data) return error_set(err, UNIQD_E_NOMEM, "no memory for a .npy header");
    memset(data, ' ', bytes);
    memcpy(data, start, sizeof start);
    memcpy(data + sizeof start, &(size_t){bytes - preamble}, preamble - sizeof start);
    memcpy(data + preamble, out->data, out->bytes);
    data[bytes - 1] = '\n';
    free(out->data);
    *out = (struct npy_header){data, bytes};
    return UNIQD_OK;
}
