#include "proto/model/names.h"

#include <string.h>

#include "proto/util/base.h"

#define AS_NAME(tag, number, name) [number] = (name),
#define AS_TYPE(tag, number, ...) [number] = TYPE_FACTS(__VA_ARGS__),
#define AS_COMPLEX_TYPE(tag, number, ...) [number] = COMPLEX_FACTS(__VA_ARGS__),
#define AS_TIME_TYPE(tag, number, name, bytes) [number] = INTEGER_FACTS(name, bytes, SIGNED),
#define AS_COLUMN_TYPE(tag, number, name, bytes) [number] = INTEGER_FACTS(name, bytes, UNSIGNED),
#define NAME_IN(names, number) ((size_t)(number) < COUNT_OF(names) ? (names)[number] : NULL)

static const char *const statuses[] = {UNIQD_STATUSES(AS_NAME)};
static const char *const operations[] = {UNIQD_OPERATIONS(AS_NAME)};
static const char *const places[] = {UNIQD_PLACES(AS_NAME)};
static const char *const resources[] = {UNIQD_RESOURCES(AS_NAME)};
static const char *const job_states[] = {UNIQD_JOB_STATES(AS_NAME)};
static const char *const time_bases[] = {UNIQD_TIME_BASES(AS_NAME)};
const struct type_facts all_type_facts[] = {
    [UNIQD_RECORD] = {.name = "record"},
    [UNIQD_EACH] = {.name = "each"},
    UNIQD_TYPES(AS_TYPE) UNIQD_COMPLEX_TYPES(AS_COMPLEX_TYPE) UNIQD_TIME_TYPES(AS_TIME_TYPE)
        UNIQD_COLUMN_TYPES(AS_COLUMN_TYPE)};

const char *status_name(uniqd_status status) { return NAME_IN(statuses, status); }
const char *operation_name(uniqd_operation operation) { return NAME_IN(operations, operation); }
const char *place_name(uniqd_place place) { return NAME_IN(places, place); }
const char *resource_name(uniqd_resource resource) { return NAME_IN(resources, resource); }
const char *job_state_name(uniqd_job_state state) { return NAME_IN(job_states, state); }
const char *time_base_name(uniqd_time_base base) { return NAME_IN(time_bases, base); }

bool place_from_name(const char *name, uniqd_place *out) {
    for (size_t place = 0; place < COUNT_OF(places); place++) {
        if (strcmp(name, places[place]) != 0) continue;
        *out = (uniqd_place)place;
        return true;
    }
    return false;
}
