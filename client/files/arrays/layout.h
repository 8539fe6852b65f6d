/* What one element of a file's array is made of: a number, or the named fields of a record. */
#pragma once

#include "client/files/arrays/dictionary.h"

enum { MAX_FILE_FIELDS = 16384, MAX_NAME_BYTES = 255 };

struct field {
    char name[MAX_NAME_BYTES + 1];
    uniqd_type type;         /* UNIQD_NO_TYPE if no job can use it... */
    const char *unsupported; /* ...because it holds these, such as "strings" */
    char code[24];           /* NumPy's, where type does not say it all: "M8[D]" for an i64 */
    char axes[48];           /* of a field that is an array: "2, 3" */
    uint32_t count;          /* its values; 0 for a field that is no array */
    uint32_t offset, bytes;
    uint8_t bits;   /* of an unsupported number that is packed in less than a byte; else 0 */
    bool is_string; /* NumPy's, which are unsupported */
    bool big_endian;
    bool has_zone;                 /* datetimes that are instants, counted in UTC */
    bool is_ranked;                /* times as f64 that only sort as they do; see times.h */
    struct dictionary *dictionary; /* of text, whose values are u32 codes */
};

/* A number is one field without a name. */
struct layout {
    bool is_record;
    bool is_picked; /* the bytes between its fields are other fields, not padding */
    uint32_t size;
    unsigned count;
    struct field *fields;

    uniqd_record record; /* the library's form, from layout_describe() */
    uniqd_field described[UNIQD_MAX_FIELDS];
};

/* Appends a field to the element. The layout takes its own reference to a dictionary. */
uniqd_status layout_add(struct layout *layout, struct field field, uniqd_error *err);
uniqd_status layout_of_number(uniqd_type type, struct layout *out, uniqd_error *err);

/* The same fields in native byte order; if packed, with no gaps between them. */
uniqd_status layout_copy(const struct layout *layout, bool packed, struct layout *out,
                         uniqd_error *err);

/* Keeps the fields that names lists, between commas. The element then starts *skipped bytes on. */
uniqd_status layout_pick(struct layout *layout, const char *names, uint32_t *skipped,
                         uniqd_error *err);

/* Fills layout->record, or refuses fields that no job can use. */
uniqd_status layout_describe(struct layout *layout, uniqd_error *err);

uniqd_type layout_type(const struct layout *layout);
bool layout_is_big_endian(const struct layout *layout); /* in any field */
bool field_is_time(const struct field *field);
bool field_is_date(const struct field *field);
unsigned layout_date_count(const struct layout *layout); /* of its fields */
/* Whether it holds dictionary codes or ranks, which can be compared but not computed with. */
bool field_is_coded(const struct field *field);
bool layout_is_coded(const struct layout *layout); /* in any field */
const char *layout_type_name(const struct layout *layout);
const char *field_type_name(const struct field *field);

/* Accepts a zeroed layout, and one whose making failed. */
void layout_release(struct layout *layout);
