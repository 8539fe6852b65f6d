/* The element types of cases: the number types and some records. */
#pragma once

#include <string.h>

#include "proto/model/array.h"

struct test_dtype {
    uniqd_type type;
    const uniqd_record *record;
};

#define NUMBER(tag)                                                                                \
    { .type = UNIQD_##tag }
#define RECORD(name)                                                                               \
    { UNIQD_RECORD, &name##_record }

struct int2 {
    int32_t x, y;
};

struct double2 {
    double x, y;
};

struct pixel {
    uint8_t r, g, b;
};

struct padded {
    uint8_t tag;
    uint32_t value;
};

struct __attribute__((packed)) unaligned {
    uint8_t flag; /* a bool */
    double weight;
    int16_t id;
};

/* These are the structs above... */
extern const uniqd_record int2_record, double2_record, pixel_record, padded_record,
    unaligned_record;
/* ...then i64[4]; 2 bytes whose fields are listed last first; f16, bf16 and f32 with gaps; 4 and 13
 * opaque bytes; and 1 KiB of f32 and i32 with padding at its end; f16[3]; and one f32. */
extern const uniqd_record long4_record, swapped_record, floats_record, opaque4_record,
    opaque13_record, kibibyte_record, half3_record, boxed_record;
/* Rows of so many numbers of one type. */
extern const uniqd_record int3_record, half16_record, float33_record, single64_record,
    bool70_record, long64_record, short512_record, double128_record;
/* A u8, a misaligned c64 and a c128; c64[3]; and nine fields of as many types, with gaps. */
extern const uniqd_record phasors_record, complex3_record, table_record;

static const struct test_dtype all_records[] = {
    RECORD(int2),     RECORD(double2), RECORD(pixel),     RECORD(padded),  RECORD(long4),
    RECORD(swapped),  RECORD(floats),  RECORD(unaligned), RECORD(opaque4), RECORD(opaque13),
    RECORD(kibibyte), RECORD(half3),   RECORD(boxed)};

static inline uniqd_array dtype_array(struct test_dtype dtype, void *data, uint64_t length) {
    return (uniqd_array){
        .type = dtype.type, .record = dtype.record, .data = data, .length = length};
}

static inline struct test_dtype dtype_of(const uniqd_array *array) {
    return (struct test_dtype){array->type, array->record};
}

/* A type, flattened into its numbers, and into real members: two for a complex number. */
struct flat_dtype {
    size_t size;
    unsigned count, number_count;
    struct member members[UNIQD_MAX_RECORD_BYTES], numbers[UNIQD_MAX_RECORD_BYTES];
    /* Each number's type as it is declared. Above, a time is an i64 and text is a u32. */
    uint8_t declared[UNIQD_MAX_RECORD_BYTES];
    bool has_missing;
};

/* In a case's records, a value is missing if its flag is at least this, as one in four random bytes
 * are. columns.h turns such records into masks, bits and text. */
enum { LEAST_MISSING_FLAG = 0xc0 };

void flat_dtype_init(struct flat_dtype *flat, struct test_dtype dtype);
size_t dtype_size(struct test_dtype dtype);

/* Long arrays spend their time in the next two, so each copy has a size that the compiler knows. */
static inline void element_copy(void *to, const void *from, size_t size) {
    switch (size) {
    case 1: memcpy(to, from, 1); break;
    case 2: memcpy(to, from, 2); break;
    case 4: memcpy(to, from, 4); break;
    case 8: memcpy(to, from, 8); break;
    default: memcpy(to, from, size);
    }
}

#define AS_SIZE(tag, number, name, bytes, ...) [number] = (bytes),
static const uint8_t member_sizes[] = {UNIQD_TYPES(AS_SIZE)};

/* The element may have any alignment. */
static inline uint64_t member_get(const void *element, struct member member) {
    const char *at = (const char *)element + member.offset;
    union {
        uint16_t two;
        uint32_t four;
        uint64_t eight;
    } as;
    switch (member_sizes[member.type]) {
    case 1: return (uint8_t)*at;
    case 2: return *(uint16_t *)memcpy(&as.two, at, 2);
    case 4: return *(uint32_t *)memcpy(&as.four, at, 4);
    default: return *(uint64_t *)memcpy(&as.eight, at, 8);
    }
}

static inline void member_set(void *element, struct member member, uint64_t bits) {
    memcpy((char *)element + member.offset, &bits, member_sizes[member.type]);
}

static inline bool is_missing(const struct flat_dtype *flat, const void *element, unsigned index) {
    if (!flat->has_missing) return false;
    const struct member number = flat->numbers[index];
    if (number.flag && ((const uint8_t *)element)[number.flag - 1] >= LEAST_MISSING_FLAG)
        return true;
    return type_is_time(flat->declared[index]) && (int64_t)member_get(element, number) == UNIQD_NAT;
}

/* Makes each missing value what an output holds for it. */
void blank_missing(const struct flat_dtype *flat, void *element);
