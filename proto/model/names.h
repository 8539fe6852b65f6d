/* What each element type is like, and the names of the vocabulary's values. */
#pragma once

#include <uniqd/types.h>

enum type_kind { KIND_BOOL, KIND_SIGNED, KIND_UNSIGNED, KIND_FLOAT };

struct type_facts {
    const char *name;
    size_t size;
    enum type_kind kind;
};

extern const struct type_facts all_type_facts[UNIQD_RECORD + 1];

static inline const struct type_facts *type_facts_of(uniqd_type type) {
    return &all_type_facts[(unsigned)type <= UNIQD_RECORD ? type : UNIQD_NO_TYPE];
}

/* 0 for a record, and for a number that is no type. */
static inline size_t type_size(uniqd_type type) { return type_facts_of(type)->size; }
static inline enum type_kind type_kind(uniqd_type type) { return type_facts_of(type)->kind; }
/* The stored fraction bits of a float type. */
int type_fraction_bits(uniqd_type type);

/* Each gives NULL for a number that has no name. */
static inline const char *type_name(uniqd_type type) { return type_facts_of(type)->name; }
const char *status_name(uniqd_status status);
const char *operation_name(uniqd_operation operation);
const char *place_name(uniqd_place place);
const char *resource_name(uniqd_resource resource);
const char *job_state_name(uniqd_job_state state);

bool place_from_name(const char *name, uniqd_place *out);
