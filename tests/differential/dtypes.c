#include "tests/differential/dtypes.h"

#include "proto/model/names.h"
#include "proto/util/base.h"

#define FIELD(name, field, type)                                                                   \
    { #field, UNIQD_##type, offsetof(struct name, field), 0 }
#define DEFINE_RECORD(name, size, ...)                                                             \
    static const uniqd_field name##_fields[] = {__VA_ARGS__};                                      \
    const uniqd_record name##_record = {size, COUNT_OF(name##_fields), name##_fields}

DEFINE_RECORD(int2, sizeof(struct int2), FIELD(int2, x, I32), FIELD(int2, y, I32));
DEFINE_RECORD(double2, sizeof(struct double2), FIELD(double2, x, F64), FIELD(double2, y, F64));
DEFINE_RECORD(pixel, sizeof(struct pixel), FIELD(pixel, r, U8), FIELD(pixel, g, U8),
              FIELD(pixel, b, U8));
DEFINE_RECORD(padded, sizeof(struct padded), FIELD(padded, tag, U8), FIELD(padded, value, U32));
DEFINE_RECORD(unaligned, sizeof(struct unaligned), FIELD(unaligned, flag, BOOL),
              FIELD(unaligned, weight, F64), FIELD(unaligned, id, I16));
DEFINE_RECORD(long4, 32, {NULL, UNIQD_I64, 0, 4});
DEFINE_RECORD(half3, 6, {NULL, UNIQD_F16, 0, 3});
DEFINE_RECORD(boxed, 4, {"real", UNIQD_F32, 0, 0});
DEFINE_RECORD(swapped, 2, {"high", UNIQD_I8, 1, 0}, {"low", UNIQD_U8, 0, 0});
DEFINE_RECORD(floats, 12, {"half", UNIQD_F16, 0, 0}, {"brain", UNIQD_BF16, 10, 0},
              {"single", UNIQD_F32, 4, 0});
DEFINE_RECORD(kibibyte, 1024, {"reals", UNIQD_F32, 0, 128}, {"integers", UNIQD_I32, 512, 127});
DEFINE_RECORD(int3, 12, {NULL, UNIQD_I32, 0, 3});
DEFINE_RECORD(half16, 32, {NULL, UNIQD_F16, 0, 16});
DEFINE_RECORD(float33, 132, {NULL, UNIQD_F32, 0, 33});
DEFINE_RECORD(single64, 256, {NULL, UNIQD_F32, 0, 64});
DEFINE_RECORD(bool70, 70, {NULL, UNIQD_BOOL, 0, 70});
DEFINE_RECORD(long64, 512, {NULL, UNIQD_I64, 0, 64});
DEFINE_RECORD(short512, 1024, {NULL, UNIQD_I16, 0, 512});
DEFINE_RECORD(double128, 1024, {NULL, UNIQD_F64, 0, 128});
DEFINE_RECORD(phasors, 32, {"tag", UNIQD_U8, 0, 0}, {"low", UNIQD_C64, 1, 0},
              {"high", UNIQD_C128, 16, 0});
DEFINE_RECORD(complex3, 24, {NULL, UNIQD_C64, 0, 3});
DEFINE_RECORD(table, 56, {"a", UNIQD_U8, 0, 0}, {"b", UNIQD_I16, 2, 0}, {"c", UNIQD_F32, 4, 0},
              {"d", UNIQD_I64, 8, 0}, {"e", UNIQD_BOOL, 16, 0}, {"f", UNIQD_F8E4M3, 17, 0},
              {"g", UNIQD_BF16, 18, 3}, {"h", UNIQD_U32, 24, 0}, {"i", UNIQD_C128, 32, 0});
const uniqd_record opaque4_record = {.size = 4}, opaque13_record = {.size = 13};

size_t dtype_size(struct test_dtype dtype) {
    return dtype.record ? dtype.record->size : type_size(dtype.type);
}

/* For a record whose fields are no arrays. The model leaves out the flag of a time. */
static void find_flags(struct flat_dtype *flat, const uniqd_record *record) {
    struct member *next = flat->numbers;
    for (const uniqd_field *field = record->fields; field < record->fields + record->field_count;
         field++) {
        if (field->type == UNIQD_MISSING) next[-1].flag = (uint16_t)(field->offset + 1);
        next += !type_is_auxiliary(field->type);
    }
}

void flat_dtype_init(struct flat_dtype *flat, struct test_dtype dtype) {
    const uniqd_array array = dtype_array(dtype, NULL, 0);
    flat->size = dtype_size(dtype);
    flat->number_count = array_members(&array, flat->numbers);
    flat->count = 0;
    flat->has_missing = array_has_flags(&array);
    if (flat->has_missing) find_flags(flat, dtype.record);
    for (unsigned i = 0; i < flat->number_count; i++) {
        const uniqd_type type = flat->numbers[i].type;
        flat->declared[i] = (uint8_t)type;
        flat->has_missing |= type_is_time(type);
        if (type_is_time(type)) flat->numbers[i].type = UNIQD_I64;
        if (type == UNIQD_TEXT) flat->numbers[i].type = UNIQD_U32;
        const struct member number = flat->numbers[i];
        flat->members[flat->count++] = real_part(number);
        if (type_is_complex(number.type)) flat->members[flat->count++] = imaginary_part(number);
    }
}

void blank_missing(const struct flat_dtype *flat, void *element) {
    for (unsigned i = 0; flat->has_missing && i < flat->number_count; i++) {
        if (!is_missing(flat, element, i)) continue;
        const struct member number = flat->numbers[i];
        memset((char *)element + number.offset, 0, type_size(number.type));
        if (type_is_time(flat->declared[i])) member_set(element, number, (uint64_t)UNIQD_NAT);
        if (number.flag) ((uint8_t *)element)[number.flag - 1] = UINT8_MAX;
    }
}
