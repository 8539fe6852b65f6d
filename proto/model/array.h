/* The size, span and layout of an array's elements. */
#pragma once

#include "proto/model/names.h"

/* No machine holds more, and sums of such sizes stay far from overflow. */
#define MAX_ARRAY_BYTES (UINT64_C(1) << 48)

/* Checks the type, the layout, the size and the alignment; what names the array in the message.
 * The rest of this file is for arrays that pass. */
uniqd_status array_validate(const uniqd_array *array, const char *what, uniqd_error *err);

/* Only the type and the layout, which may be a zip's. */
uniqd_status array_validate_type(const uniqd_array *array, const char *what, uniqd_error *err);

/* Refuses one that has elements, but says nowhere to find them. */
uniqd_status array_check_memory(const uniqd_array *array, const char *what, uniqd_error *err);

static inline size_t element_size(const uniqd_array *array) {
    return array->type == UNIQD_RECORD && array->record ? array->record->size
                                                        : type_size(array->type);
}

/* A complex number is aligned as its parts are, and a record not at all. */
static inline size_t element_alignment(const uniqd_array *array) {
    return array->record ? 1 : type_size(type_part(array->type));
}

/* What the elements take when they are packed. */
static inline uint64_t array_bytes(const uniqd_array *array) {
    return array->length * element_size(array);
}

/* The true distance in bytes from one element to the next: 0 only for a broadcast. */
static inline int64_t array_stride(const uniqd_array *array) {
    if (array->stride == UNIQD_BROADCAST) return 0;
    return array->stride && array->length > 1 ? array->stride : (int64_t)element_size(array);
}

static inline bool array_is_packed(const uniqd_array *array) {
    return array_stride(array) == (int64_t)element_size(array);
}

/* The bytes that elements lie in, counted from the first element: low <= 0 <= high. */
struct span {
    int64_t low, high;
};
struct span span_of(uint64_t length, int64_t stride, size_t size);
struct span array_span(const uniqd_array *array);
/* Whether all elements lie in the `available` bytes that its offset counts into. */
bool array_fits(const uniqd_array *array, uint64_t available);

/* So many elements from that one, or as many as it has. For a zip see zip_child_slice(). */
uniqd_array array_slice(uniqd_array array, uint64_t start, uint64_t length);

/* Whether it is a record with a field of that type. */
bool array_has_field(const uniqd_array *array, uniqd_type type);
static inline bool array_has_text(const uniqd_array *array) {
    return array->record && array_has_field(array, UNIQD_TEXT);
}
static inline bool array_has_flags(const uniqd_array *array) {
    return array->record && array_has_field(array, UNIQD_MISSING);
}

/* Whether both are records whose fields differ at most in their names. */
bool have_same_fields(const uniqd_record *a, const uniqd_record *b);

/* The type of the one value that an element is: the array's own or, for a record of one unnamed
 * value such as a nullable column, that field's. UNIQD_RECORD for any other record. */
uniqd_type array_value_type(const uniqd_array *array);

static inline bool member_is_nullable(struct member member) {
    return member.flag || type_is_time((uniqd_type)member.type);
}

/* For a member that has one. */
static inline struct member flag_of(struct member member) {
    return (struct member){(uint16_t)(member.flag - 1), UNIQD_MISSING, 0};
}

/* A member that is not complex is its own real part. */
static inline struct member real_part(struct member member) {
    return (struct member){member.offset, (uint16_t)type_part((uniqd_type)member.type),
                           member.flag};
}

/* For a complex member. */
static inline struct member imaginary_part(struct member member) {
    const uniqd_type part = type_part((uniqd_type)member.type);
    return (struct member){(uint16_t)(member.offset + type_size(part)), (uint16_t)part,
                           member.flag};
}

/* Gives their number. out may be NULL, or must hold them: UNIQD_MAX_RECORD_BYTES at most. */
unsigned array_members(const uniqd_array *array, struct member *out);
