/* What each element type is like, and the names of the vocabulary's values. */
#pragma once

#include "proto/model/facts.h"

/* Above every type's number: those of the rows, UNIQD_NO_TYPE, UNIQD_RECORD and UNIQD_EACH. */
#define AS_TYPE_SLOT(tag, ...) TYPE_SLOT_##tag,
enum {
    NO_TYPE_SLOT,
    RECORD_SLOT,
    EACH_SLOT,
    UNIQD_TYPES(AS_TYPE_SLOT) UNIQD_COMPLEX_TYPES(AS_TYPE_SLOT) UNIQD_TIME_TYPES(AS_TYPE_SLOT)
        UNIQD_COLUMN_TYPES(AS_TYPE_SLOT) TYPE_LIMIT
};

extern const struct type_facts all_type_facts[TYPE_LIMIT];

static inline const struct type_facts *type_facts_of(uniqd_type type) {
    return &all_type_facts[(unsigned)type < TYPE_LIMIT ? type : UNIQD_NO_TYPE];
}

/* 0 for a record, and for a number that is no type. */
static inline size_t type_size(uniqd_type type) { return type_facts_of(type)->size; }
static inline enum type_kind type_kind(uniqd_type type) { return type_facts_of(type)->kind; }
static inline int type_fraction_bits(uniqd_type type) { return type_facts_of(type)->fraction_bits; }
static inline bool type_is_complex(uniqd_type type) { return type_kind(type) == KIND_COMPLEX; }
/* The type of a complex number's parts; any other type is its own. */
static inline uniqd_type type_part(uniqd_type type) {
    return type_is_complex(type) ? (uniqd_type)type_facts_of(type)->part : type;
}
static inline bool type_is_time(uniqd_type type) { return TYPE_IS_TIME(type); }
/* NaT counts as one. */
static inline bool type_has_nan(uniqd_type type) {
    return type_kind(type_part(type)) == KIND_FLOAT || type_is_time(type);
}
/* Whether it is one of UNIQD_COLUMN_TYPES. */
static inline bool type_is_for_zips(uniqd_type type) {
    return type >= UNIQD_TEXT && type <= UNIQD_BITS;
}
/* Whether a field of this type only describes the one before it, and so has no member. */
static inline bool type_is_auxiliary(uniqd_type type) {
    return type == UNIQD_OFFSETS || type == UNIQD_MISSING;
}
/* Whether counts, indices and offsets may be of it. */
static inline bool type_is_index(uniqd_type type) {
    return type == UNIQD_I32 || type == UNIQD_U32 || type == UNIQD_I64 || type == UNIQD_U64;
}

/* Each gives NULL for a number that has no name. */
static inline const char *type_name(uniqd_type type) { return type_facts_of(type)->name; }
const char *status_name(uniqd_status status);
const char *operation_name(uniqd_operation operation);
const char *place_name(uniqd_place place);
const char *resource_name(uniqd_resource resource);
const char *job_state_name(uniqd_job_state state);
const char *time_base_name(uniqd_time_base base);

bool place_from_name(const char *name, uniqd_place *out);
