#include "client/files/formats/descr.h"

#include <inttypes.h>
#include <stdlib.h>

#include "client/files/arrays/time_unit.h"
#include "proto/model/names.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

enum { MAX_NESTING = 16 };

#define MAX_ELEMENT_BYTES GIB

/* NumPy's code is the kind's letter and the size: f4 for f32, b1 for bool. It is empty for a type
 * that NumPy lacks, whose name is more than a letter and a number. */
static struct short_text code_of(uniqd_type type) {
    struct short_text code = {""};
    const char *name = type_name(type);
    if (name && (type == UNIQD_BOOL || text_is_digits(name + 1)))
        snprintf(code.text, sizeof code.text, "%c%zu", *name, type_size(type));
    return code;
}

static const char opaque_bytes[] = "opaque bytes";

/* Their sizes are known, so that the fields beside one can be used. */
static const struct other_code {
    const char *prefix, *what;
    unsigned bytes; /* for each that the code's number counts; 0: the file is a pickle */
    uniqd_type read_as;
} other_codes[] = {
    {"O", "Python objects", .bytes = 0}, {"c", "complex long doubles", .bytes = 1},
    {"U", "strings", 4, UNIQD_TEXT},     {"S", "byte strings", 1, UNIQD_TEXT},
    {"M8", "datetimes", 1, UNIQD_TIME},  {"m8", "timedeltas", 1, UNIQD_DURATION},
    {"V", opaque_bytes, .bytes = 1},     {"f16", "long doubles", .bytes = 1},
    {"f12", "long doubles", .bytes = 1},
};

/* A list of fields, within those that enclose it. */
struct descr_scope {
    struct layout *layout;
    const char *name; /* of the field that it describes */
    unsigned depth;
};

static uniqd_status check_size(uint64_t bytes, uniqd_error *err) {
    if (bytes <= MAX_ELEMENT_BYTES) return UNIQD_OK;
    return error_set(err, UNIQD_E_LIMIT, "its header promises elements of more than %s",
                     text_bytes(MAX_ELEMENT_BYTES).text);
}

static uniqd_status use_other_code(const char *descr, const char *code, struct field *field,
                                   uniqd_error *err) {
    for (size_t i = 0; i < COUNT_OF(other_codes); i++) {
        const struct other_code *other = &other_codes[i];
        if (!after_prefix(code, other->prefix)) continue;
        if (!other->bytes)
            return error_set(err, UNIQD_E_UNAVAILABLE,
                             "it holds %s ('%s'), which are not supported", other->what, descr);
        const uint64_t number = strtoull(code + 1, NULL, 10);
        const uint64_t bytes = MIN(number, UINT32_MAX) * other->bytes;
        if (type_is_time(other->read_as) && !time_unit_parse(code, &(struct time_unit){0})) break;
        TRY(check_size(bytes, err));
        snprintf(field->code, sizeof field->code, "%s", code);
        field->bytes = (uint32_t)bytes;
        field->type = other->read_as;
        field->unsupported = other->read_as ? NULL : other->what;
        return UNIQD_OK;
    }
    return error_set(err, UNIQD_E_INVALID, "it has the unknown element type '%s'", descr);
}

uniqd_type descr_type(const char *code) {
    for (unsigned type = 0; *code && type < TYPE_LIMIT; type++)
        if (strcmp(code, code_of(type).text) == 0) return type;
    /* Of ml_dtypes' types only this one follows IEEE 754, and so has the kind of NumPy's floats. */
    if (strcmp(code, "f1") == 0) return UNIQD_F8E5M2;
    return strcmp(code, "?") == 0 ? UNIQD_BOOL : UNIQD_NO_TYPE;
}

bool descr_is_opaque(uniqd_type type) {
    return type_kind(type) == KIND_FLOAT && !*code_of(type).text;
}

bool descr_read_opaque_as(struct layout *layout, uniqd_type type) {
    if (!descr_is_opaque(type)) return false;
    const char code[] = {'V', (char)('0' + type_size(type)), '\0'};
    bool found = false;
    for (unsigned i = 0; i < layout->count; i++) {
        struct field *field = &layout->fields[i];
        if (strcmp(field->code, code) != 0 || field->unsupported != opaque_bytes) continue;
        field->type = type;
        field->unsupported = NULL;
        *field->code = '\0';
        found = true;
    }
    return found;
}

static uniqd_status read_code(struct literal *literal, struct field *field) {
    char descr[sizeof field->code] = "";
    TRY(literal_string(literal, descr, sizeof descr));
    const char *code = descr + (strspn(descr, "<>|=") == 1);
    field->type = descr_type(code);
    field->bytes = (uint32_t)type_size(field->type);
    if (!field->type) TRY(use_other_code(descr, code, field, literal->err));
    field->big_endian = descr[0] == '>' && field->bytes > 1;
    return UNIQD_OK;
}

/* 'name' or ('title', 'name'). A nested field is named outer.inner; padding has no name. */
static uniqd_status read_name(struct literal *literal, const struct descr_scope *scope,
                              struct field *field) {
    const bool titled = literal_take(literal, "(");
    if (titled) {
        TRY(literal_string(literal, field->name, sizeof field->name));
        TRY(literal_require(literal, ","));
    }
    const bool is_blank = literal_sees(literal, "''") || literal_sees(literal, "\"\"");
    snprintf(field->name, sizeof field->name, "%s%s", is_blank ? "" : scope->name,
             !is_blank && scope->depth ? "." : "");
    TRY(literal_string(literal, field->name, sizeof field->name));
    return titled ? literal_require(literal, ")") : UNIQD_OK;
}

/* The rest of a field's tuple, which has a shape if the field is an array. */
static uniqd_status read_axes(struct literal *literal, struct field *field) {
    struct array_shape shape = {0};
    if (literal_take(literal, ",") && literal_sees(literal, "(")) {
        TRY(literal_shape(literal, &shape));
        literal_take(literal, ",");
    }
    TRY(literal_require(literal, ")"));
    if (!shape.rank) return UNIQD_OK;
    const uint64_t count = shape_length(&shape, 0, shape.rank);
    TRY(check_size(MIN(count, UINT32_MAX) * MAX(field->bytes, 1), literal->err));
    field->count = (uint32_t)count;
    field->bytes *= field->count;
    if (!count) field->unsupported = "empty arrays";
    if (field_is_text(field)) {
        field->type = UNIQD_NO_TYPE;
        field->unsupported = "arrays of strings";
    }
    size_t used = 0;
    for (unsigned axis = 0; axis < shape.rank && used < sizeof field->axes; axis++)
        used += (size_t)snprintf(field->axes + used, sizeof field->axes - used, "%s%" PRIu64,
                                 axis ? ", " : "", shape.axes[axis]);
    if (used >= sizeof field->axes) field->unsupported = "arrays of very many axes";
    return UNIQD_OK;
}

static uniqd_status read_field(struct literal *literal, void *context);

/* Its fields join those around it. An array of records is one field that cannot be used. */
static uniqd_status read_nested(struct literal *literal, const struct descr_scope *scope,
                                struct field *field) {
    struct layout *layout = scope->layout;
    if (scope->depth == MAX_NESTING)
        return error_set(literal->err, UNIQD_E_LIMIT, "its fields nest more than %d deep",
                         MAX_NESTING);
    const unsigned count = layout->count;
    const uint32_t size = layout->size;
    TRY(literal_items(literal, "[", "]", read_field,
                      &(struct descr_scope){layout, field->name, scope->depth + 1}));
    field->bytes = layout->size - size;
    TRY(read_axes(literal, field));
    if (!*field->axes) return UNIQD_OK;
    layout->count = count;
    layout->size = size;
    field->unsupported = "arrays of records";
    snprintf(field->code, sizeof field->code, "record");
    return layout_add(layout, *field, literal->err);
}

static uniqd_status read_field(struct literal *literal, void *context) {
    const struct descr_scope *scope = context;
    struct field field = {0};
    TRY(literal_require(literal, "("));
    TRY(read_name(literal, scope, &field));
    TRY(literal_require(literal, ","));
    if (literal_sees(literal, "[")) {
        TRY(read_nested(literal, scope, &field));
    } else {
        TRY(read_code(literal, &field));
        TRY(read_axes(literal, &field));
        if (!*field.name && field.code[0] == 'V') scope->layout->size += field.bytes;
        else TRY(layout_add(scope->layout, field, literal->err));
    }
    return check_size(scope->layout->size, literal->err);
}

uniqd_status descr_read(struct literal *literal, struct layout *out) {
    out->is_record = literal_sees(literal, "[");
    if (!out->is_record) {
        struct field number = {0};
        TRY(read_code(literal, &number));
        return layout_add(out, number, literal->err);
    }
    TRY(literal_items(literal, "[", "]", read_field, &(struct descr_scope){out, "", 0}));
    if (out->count && out->size) return UNIQD_OK;
    return error_set(literal->err, UNIQD_E_INVALID, "its records have no field that holds a value");
}

static void write_string(FILE *to, const char *prefix, const char *text) {
    fprintf(to, "'%s", prefix);
    for (; *text; text++) {
        if ((unsigned char)*text < ' ' || strchr("'\\", *text)) fprintf(to, "\\x%02x", *text);
        else fputc(*text, to);
    }
    fputc('\'', to);
}

static void write_code(FILE *to, const struct field *field) {
    write_string(to, type_size(field->type) == 1 || *field->code == 'S' ? "|" : "<",
                 *field->code ? field->code : code_of(field->type).text);
}

static void write_padding(FILE *to, uint32_t bytes) {
    if (bytes) fprintf(to, "('', '|V%" PRIu32 "'), ", bytes);
}

void descr_write(FILE *to, const struct layout *layout) {
    if (!layout->is_record) {
        write_code(to, layout->fields);
        return;
    }
    uint32_t end = 0;
    fputc('[', to);
    for (unsigned i = 0; i < layout->count; i++) {
        const struct field *field = &layout->fields[i];
        write_padding(to, field->offset - end);
        fputc('(', to);
        write_string(to, "", field->name);
        fputs(", ", to);
        write_code(to, field);
        if (field->count) fprintf(to, ", (%s,)", field->axes);
        fputs("), ", to);
        end = field->offset + field->bytes;
    }
    write_padding(to, layout->size - end);
    fputc(']', to);
}
