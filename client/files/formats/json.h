/* Parsing the JSON of a .safetensors header or index, with Jansson. */
#pragma once

#include <jansson.h>
#include <uniqd/types.h>

/* Replaces Jansson's allocator, so that no failed allocation goes unnoticed. That holds for the
 * whole process, so only a program may call it, at its start. */
void watch_json_allocations(void);

/* An object, of no more than the limit for a header. The caller ends *out with json_decref(). */
uniqd_status parse_json_object(const char *text, uint64_t bytes, json_t **out, uniqd_error *err);

/* NULL unless it is a string with no NUL in it. */
const char *string_of(const json_t *value);
