#include "client/files/formats/json.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>

#include "client/files/util/text.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

/* Enough for 200,000 tensors. Parsed, JSON takes many times its own size. */
#define MAX_JSON_BYTES (32 * MIB)

/* Jansson reports most failed allocations as faults of syntax, and reads on past some with text
 * missing. So the first failure is noted here, and all later allocations fail too. */
static _Thread_local bool json_lacked_memory;

static void *allocate_json(size_t bytes) {
    void *memory = json_lacked_memory ? NULL : malloc(bytes);
    json_lacked_memory = !memory;
    return memory;
}

void watch_json_allocations(void) { json_set_alloc_funcs(allocate_json, free); }

const char *string_of(const json_t *value) {
    const char *text = json_string_value(value);
    return text && strlen(text) == json_string_length(value) ? text : NULL;
}

uniqd_status parse_json_object(const char *text, uint64_t bytes, json_t **out, uniqd_error *err) {
    if (bytes > MAX_JSON_BYTES)
        return error_set(err, UNIQD_E_LIMIT, "its JSON is %s long; the limit is %s",
                         text_bytes(bytes).text, text_bytes(MAX_JSON_BYTES).text);
    json_error_t error;
    json_lacked_memory = false;
    errno = 0;
    *out = json_loadb(text, bytes, JSON_REJECT_DUPLICATES | JSON_ALLOW_NUL, &error);
    if (json_lacked_memory || (!*out && errno == ENOMEM))
        return error_set(err, UNIQD_E_NOMEM, "no memory to read its %s of JSON",
                         text_bytes(bytes).text);
    if (!*out && json_error_code(&error) == json_error_null_byte_in_key)
        return error_set(err, UNIQD_E_INVALID,
                         "a name at byte %d of its JSON holds a NUL, which is not supported",
                         error.position);
    if (!*out)
        return error_set(err, UNIQD_E_INVALID, "its JSON is damaged at byte %d: %s", error.position,
                         error.text);
    return json_is_object(*out) ? UNIQD_OK
                                : error_set(err, UNIQD_E_INVALID, "its JSON is not an object");
}
