#include "proto/model/names.h"

#include <string.h>

#include "proto/util/base.h"

#define AS_NAME(tag, number, name) [number] = (name),
#define AS_TYPE(tag, number, name, bytes, kind) [number] = {(name), (bytes), KIND_##kind},

static const char *const statuses[] = {UNIQD_STATUSES(AS_NAME)};
static const char *const operations[] = {UNIQD_OPERATIONS(AS_NAME)};
static const char *const places[] = {UNIQD_PLACES(AS_NAME)};
static const char *const resources[] = {UNIQD_RESOURCES(AS_NAME)};
static const char *const job_states[] = {UNIQD_JOB_STATES(AS_NAME)};
const struct type_facts all_type_facts[] = {
    UNIQD_TYPES(AS_TYPE)[UNIQD_RECORD] = {.name = "record"}};

int type_fraction_bits(uniqd_type type) {
    switch (type) {
    case UNIQD_F16: return 10;
    case UNIQD_BF16: return 7;
    case UNIQD_F32: return 23;
    default: return 52;
    }
}

const char *status_name(uniqd_status status) {
    return (size_t)status < COUNT_OF(statuses) ? statuses[status] : NULL;
}

const char *operation_name(uniqd_operation operation) {
    return (size_t)operation < COUNT_OF(operations) ? operations[operation] : NULL;
}

const char *place_name(uniqd_place place) {
    return (size_t)place < COUNT_OF(places) ? places[place] : NULL;
}

const char *resource_name(uniqd_resource resource) {
    return (size_t)resource < COUNT_OF(resources) ? resources[resource] : NULL;
}

const char *job_state_name(uniqd_job_state state) {
    return (size_t)state < COUNT_OF(job_states) ? job_states[state] : NULL;
}

bool place_from_name(const char *name, uniqd_place *out) {
    for (size_t place = 0; place < COUNT_OF(places); place++) {
        if (strcmp(name, places[place]) != 0) continue;
        *out = (uniqd_place)place;
        return true;
    }
    return false;
}
