/* The names of the public enums' values. */
#include "proto/model/names.h"

#include <uniqd.h>

static const char *or_unknown(const char *name) { return name ? name : "unknown"; }

const char *uniqd_version(void) { return UNIQD_VERSION; }

const char *uniqd_status_name(uniqd_status status) { return or_unknown(status_name(status)); }

const char *uniqd_place_name(uniqd_place place) { return or_unknown(place_name(place)); }

const char *uniqd_operation_name(uniqd_operation operation) {
    return or_unknown(operation_name(operation));
}

const char *uniqd_job_state_name(uniqd_job_state state) {
    return or_unknown(job_state_name(state));
}

const char *uniqd_resource_name(uniqd_resource resource) {
    return or_unknown(resource_name(resource));
}

const char *uniqd_type_name(uniqd_type type) { return or_unknown(type_name(type)); }

size_t uniqd_type_size(uniqd_type type) { return type_size(type); }
