/* Cargo: the bytes that travel for an array which the daemon cannot reach. Its elements are packed,
 * and a broadcast has only one. */
#pragma once

#include "proto/model/array.h"

/* The same type, layout and length, with no stride and no memory. */
uniqd_array packed_like(const uniqd_array *array);

/* The view of the elements that travel. */
uniqd_array cargo_of(const uniqd_array *array);
uint64_t cargo_bytes(const uniqd_array *array);
/* Whether one cargo can stand for both. */
bool cargo_is_same(const uniqd_array *a, const uniqd_array *b);

/* Whether it already lies at array_start(), and so needs no packing. */
bool cargo_is_ready(const uniqd_array *array);
/* With as many threads as its size repays. */
uniqd_status cargo_pack(const uniqd_array *array, void *to, uniqd_error *err);
/* The same into memory that the daemon reads next. */
uniqd_status cargo_pack_for_daemon(const uniqd_array *array, void *to, uniqd_error *err);

/* The array as the daemon is to see it, once its cargo is at that handle and offset. */
uniqd_array cargo_delivered(const uniqd_array *array, uint64_t handle, uint64_t offset);

static inline char *array_start(const uniqd_array *array) {
    return array->data ? (char *)array->data + array->offset : NULL;
}
