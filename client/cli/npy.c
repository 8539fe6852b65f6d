#include "client/cli/npy.h"

#include <ctype.h>
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "proto/base.h"
#include "proto/error.h"
#include "proto/job.h"
#include "proto/names.h"

/* NumPy itself stops at 10,000 bytes unless it is told to trust the file. */
#define MAX_HEADER_BYTES MIB

static const struct {
    const char *code;
    uniqd_type type;
} type_codes[] = {
    {"b1", UNIQD_BOOL}, {"i1", UNIQD_I8},  {"i2", UNIQD_I16}, {"i4", UNIQD_I32}, {"i8", UNIQD_I64},
    {"u1", UNIQD_U8},   {"u2", UNIQD_U16}, {"u4", UNIQD_U32}, {"u8", UNIQD_U64}, {"f2", UNIQD_F16},
    {"f4", UNIQD_F32},  {"f8", UNIQD_F64}, {"?", UNIQD_BOOL},
};

static const struct {
    const char *prefix, *what;
} unsupported_codes[] = {
    {"O", "Python objects"}, {"c", "complex numbers"}, {"U", "strings"},
    {"S", "byte strings"},   {"M", "datetimes"},       {"m", "timedeltas"},
    {"V", "opaque bytes"},   {"f16", "long doubles"},  {"f12", "long doubles"},
};

/* The header is a Python dictionary literal. */
struct parser {
    const char *start, *at;
    unsigned seen; /* a bit for each of entries[] */
    struct array *array;
    uniqd_error *err;
};

static void skip_space(struct parser *parser) {
    while (isspace((unsigned char)*parser->at)) parser->at++;
}

static bool take(struct parser *parser, const char *token) {
    skip_space(parser);
    if (strncmp(parser->at, token, strlen(token)) != 0) return false;
    parser->at += strlen(token);
    return true;
}

static uniqd_status expected(const struct parser *parser, const char *what) {
    return error_set(parser->err, UNIQD_E_INVALID,
                     "the .npy header is damaged: expected %s at its byte %td", what,
                     parser->at - parser->start);
}

static uniqd_status require(struct parser *parser, const char *token) {
    return take(parser, token) ? UNIQD_OK : expected(parser, token);
}

static uniqd_status parse_string(struct parser *parser, struct phrase *out) {
    const bool quoted = take(parser, "'") || take(parser, "\"");
    const char *end = quoted ? strchr(parser->at, parser->at[-1]) : NULL;
    if (!end) return expected(parser, "a quoted string");
    snprintf(out->text, sizeof out->text, "%.*s", (int)MIN(end - parser->at, 32), parser->at);
    parser->at = end + 1;
    return UNIQD_OK;
}

static uniqd_status refuse_type(const char *descr, const char *code, uniqd_error *err) {
    for (size_t i = 0; i < COUNT_OF(unsupported_codes); i++) {
        const char *prefix = unsupported_codes[i].prefix;
        if (strncmp(code, prefix, strlen(prefix)) == 0)
            return error_set(err, UNIQD_E_INVALID,
                             "it holds %s ('%s'); only bool, integers and floats of up to 64 bits "
                             "are supported",
                             unsupported_codes[i].what, descr);
    }
    return error_set(err, UNIQD_E_INVALID, "it has the unknown element type '%s'", descr);
}

static uniqd_status parse_descr(struct parser *parser) {
    if (take(parser, "[") || take(parser, "("))
        return error_set(parser->err, UNIQD_E_INVALID,
                         "it holds a structured array, which is not supported; save one field, as "
                         "in numpy.save(path, array['name'])");
    struct phrase descr;
    TRY(parse_string(parser, &descr));
    const char *code = descr.text + (strspn(descr.text, "<>|=") == 1);
    for (size_t i = 0; i < COUNT_OF(type_codes); i++) {
        if (strcmp(code, type_codes[i].code) != 0) continue;
        parser->array->type = type_codes[i].type;
        parser->array->big_endian = descr.text[0] == '>' && type_size(type_codes[i].type) > 1;
        return UNIQD_OK;
    }
    return refuse_type(descr.text, code, parser->err);
}

static uniqd_status parse_order(struct parser *parser) {
    if (take(parser, "True")) parser->array->order = ORDER_F;
    else if (take(parser, "False")) parser->array->order = ORDER_C;
    else return expected(parser, "True or False");
    return UNIQD_OK;
}

static uniqd_status parse_axis(struct parser *parser) {
    struct shape *shape = &parser->array->shape;
    if (shape->rank == MAX_AXES)
        return error_set(parser->err, UNIQD_E_LIMIT, "it has more than %d axes", MAX_AXES);
    char *end;
    const uint64_t length = strtoull(parser->at, &end, 10);
    if (!isdigit((unsigned char)*parser->at) || length > INT64_MAX)
        return expected(parser, "the length of an axis");
    shape->axes[shape->rank++] = length;
    parser->at = end;
    take(parser, "L"); /* Python 2 wrote its long integers so */
    return UNIQD_OK;
}

/* Items between brackets, with commas between them and perhaps after the last. */
static uniqd_status parse_items(struct parser *parser, const char *open, const char *close,
                                uniqd_status (*parse_item)(struct parser *)) {
    TRY(require(parser, open));
    while (!take(parser, close)) {
        TRY(parse_item(parser));
        if (!take(parser, ",")) return require(parser, close);
    }
    return UNIQD_OK;
}

static uniqd_status parse_shape(struct parser *parser) {
    return parse_items(parser, "(", ")", parse_axis);
}

static const struct {
    const char *key;
    uniqd_status (*parse)(struct parser *);
} entries[] = {{"descr", parse_descr}, {"fortran_order", parse_order}, {"shape", parse_shape}};

static uniqd_status parse_entry(struct parser *parser) {
    struct phrase key;
    TRY(parse_string(parser, &key));
    TRY(require(parser, ":"));
    for (size_t i = 0; i < COUNT_OF(entries); i++) {
        if (strcmp(key.text, entries[i].key) != 0 || parser->seen & 1U << i) continue;
        parser->seen |= 1U << i;
        return entries[i].parse(parser);
    }
    return error_set(parser->err, UNIQD_E_INVALID,
                     "the .npy header has the unknown or repeated key '%s'", key.text);
}

static uniqd_status count_elements(struct array *array, uniqd_error *err) {
    const uint64_t most = MAX_ARRAY_BYTES / type_size(array->type);
    array->length = 1;
    /* Saturating, since a later axis of length 0 makes any product right again. */
    for (unsigned axis = 0; axis < array->shape.rank; axis++)
        if (__builtin_mul_overflow(array->length, array->shape.axes[axis], &array->length))
            array->length = UINT64_MAX;
    if (array->length <= most) return UNIQD_OK;
    return error_set(err, UNIQD_E_LIMIT, "its header promises more than the limit of %s of data",
                     text_bytes(MAX_ARRAY_BYTES).text);
}

static uniqd_status parse_header(const char *text, size_t bytes, struct array *out,
                                 uniqd_error *err) {
    struct parser parser = {.start = text, .at = text, .array = out, .err = err};
    TRY(parse_items(&parser, "{", "}", parse_entry));
    skip_space(&parser);
    if (parser.at != text + bytes) return expected(&parser, "only spaces");
    /* Its newline was converted, and so was every byte of the data that looked like one. */
    if (text[bytes - 1] == '\r')
        return error_set(err, UNIQD_E_INVALID,
                         "its line endings were converted, which damages the data; write or copy "
                         "it again in binary mode");
    for (size_t i = 0; i < COUNT_OF(entries); i++)
        if (!(parser.seen & 1U << i))
            return error_set(err, UNIQD_E_INVALID, "the .npy header lacks '%s'", entries[i].key);
    return count_elements(out, err);
}

static uniqd_status read_exactly(FILE *file, void *to, size_t bytes, uniqd_error *err) {
    if (fread(to, 1, bytes, file) == bytes) return UNIQD_OK;
    if (ferror(file)) return error_from_errno(err, UNIQD_E_SYSTEM, "cannot read it");
    return error_set(err, UNIQD_E_INVALID, "it is truncated: it ends inside the .npy header");
}

uniqd_status npy_read_header(FILE *file, struct array *out, uniqd_error *err) {
    uint8_t version[2];
    TRY(read_exactly(file, version, sizeof version, err));
    if (version[0] < 1 || version[0] > 3 || version[1])
        return error_set(err, UNIQD_E_INVALID, "it has the unknown .npy version %d.%d", version[0],
                         version[1]);
    uint32_t bytes = 0;
    TRY(read_exactly(file, &bytes, version[0] == 1 ? 2 : 4, err));
    if (bytes > MAX_HEADER_BYTES)
        return error_set(err, UNIQD_E_LIMIT, "its header claims to be %s long; the limit is %s",
                         text_bytes(bytes).text, text_bytes(MAX_HEADER_BYTES).text);
    char *text = calloc(bytes + 1, 1);
    if (!text) return error_set(err, UNIQD_E_NOMEM, "no memory for its header");
    uniqd_status status = read_exactly(file, text, bytes, err);
    if (status == UNIQD_OK) status = parse_header(text, bytes, out, err);
    free(text);
    return status;
}

uniqd_status npy_make_header(uniqd_array array, char out[NPY_WRITTEN_HEADER_BYTES],
                             uniqd_error *err) {
    enum { PREAMBLE_BYTES = NPY_MAGIC_BYTES + 4 };
    for (size_t i = 0; i < COUNT_OF(type_codes); i++) {
        if (type_codes[i].type != array.type) continue;
        const int used =
            snprintf(out, NPY_WRITTEN_HEADER_BYTES,
                     NPY_MAGIC "%c%c%c%c{'descr': '%c%s', 'fortran_order': False, 'shape': "
                               "(%" PRIu64 ",), }",
                     1, 0, NPY_WRITTEN_HEADER_BYTES - PREAMBLE_BYTES, 0,
                     type_size(array.type) > 1 ? '<' : '|', type_codes[i].code, array.length);
        memset(out + used, ' ', (size_t)(NPY_WRITTEN_HEADER_BYTES - used));
        out[NPY_WRITTEN_HEADER_BYTES - 1] = '\n';
        return UNIQD_OK;
    }
    return error_set(err, UNIQD_E_INVALID, ".npy cannot hold %s", type_name(array.type));
}
