/* What one element of a file's array is made of: a number, or the named fields of a record. */
#pragma once

#include <uniqd/types.h>

enum { MAX_FILE_FIELDS = 16384, MAX_NAME_BYTES = 255 };

struct field {
    char name[MAX_NAME_BYTES + 1];
    uniqd_type type;         /* UNIQD_NO_TYPE if no job can use it... */
    const char *unsupported; /* ...because it holds these, such as "strings" */
    char code[24];           /* NumPy's, where type does not say it all: "M8[D]", "U5" */
    char axes[48];           /* of a field that is an array: "2, 3" */
    uint32_t count;          /* its values; 0 for a field that is no array */
    uint32_t offset, bytes;
    unsigned column; /* where its values are, if the array's fields lie apart */
    uint8_t bits;    /* of an unsupported number that is packed in less than a byte; else 0 */
    bool big_endian;
    uint32_t member; /* in a table, from 1; else 0 */
    bool has_zone;   /* datetimes that are instants, counted in UTC */
};

/* A plain value is one field without a name. UNIQD_TEXT in a packed element is one of NumPy's
 * strings of a fixed width. */
struct layout {
    bool is_record;
    bool is_picked; /* the bytes between its fields are other fields, not padding */
    bool is_listed; /* the user gave its fields, and their order */
    uint32_t size;
    unsigned count;
    struct field *fields;

    uniqd_record record; /* the library's form, from layout_describe() */
    uniqd_field described[UNIQD_MAX_FIELDS];
};

/* Appends a field to the element. */
uniqd_status layout_add(struct layout *layout, struct field field, uniqd_error *err);
uniqd_status layout_of_number(uniqd_type type, struct layout *out, uniqd_error *err);

/* The same fields in native byte order; if packed, with no gaps between them. */
uniqd_status layout_copy(const struct layout *layout, bool packed, struct layout *out,
                         uniqd_error *err);

/* Keeps the fields that names lists, between commas. The element then starts *skipped bytes on. */
uniqd_status layout_pick(struct layout *layout, const char *names, uint32_t *skipped,
                         uniqd_error *err);

/* Refuses fields that no job can use. */
uniqd_status layout_check_types(const struct layout *layout, uniqd_error *err);
/* The same, and fills layout->record. */
uniqd_status layout_describe(struct layout *layout, uniqd_error *err);

uniqd_type layout_type(const struct layout *layout);
bool layout_is_big_endian(const struct layout *layout); /* in any field */
bool field_is_float(const struct field *field);         /* or complex */
bool field_is_time(const struct field *field);
bool field_is_date(const struct field *field);
unsigned layout_date_count(const struct layout *layout); /* of its fields */
bool field_is_text(const struct field *field);
unsigned layout_text_count(const struct layout *layout); /* of its fields */
/* NULL if it has none. */
const struct field *layout_field_named(const struct layout *layout, const char *name);
const char *layout_type_name(const struct layout *layout);
const char *field_type_name(const struct field *field);

/* Accepts a zeroed layout, and one whose making failed. */
void layout_release(struct layout *layout);
