/* Array views, which own nothing, and their packed form: the bytes that are sent for an array that
 * the daemon cannot access. It has no gaps, and a broadcast has one element. */
#pragma once

#include <uniqd.h>

#include "proto/model/array.h"

static inline char *view_start(const uniqd_array *view) {
    return view->data ? (char *)view->data + view->offset : NULL;
}

/* The daemon takes numbers only at aligned offsets into a handle's memory. */
static inline bool view_is_aligned(const uniqd_array *view) {
    return !((uintptr_t)view_start(view) % element_alignment(view));
}

/* Orders mappings by address, as equal if they overlap. An empty one takes a byte. */
static inline int compare_ranges(const char *a, uint64_t a_bytes, const char *b, uint64_t b_bytes) {
    const uintptr_t in_a = (uintptr_t)a, in_b = (uintptr_t)b;
    if (in_a < in_b) return in_b - in_a >= a_bytes ? -1 : 0;
    return in_a > in_b && in_a - in_b >= b_bytes;
}

/* Whether all of the view lies in those bytes. */
bool view_lies_in(const uniqd_array *view, const char *data, uint64_t bytes);
/* Refuses a view that, at that offset into memory of that size, reaches outside it. The message
 * starts with what, and has `memory` before the size. */
uniqd_status view_check_bounds(uniqd_array view, uint64_t offset, uint64_t bytes, const char *what,
                               const char *memory, uniqd_error *err);

/* The same type, layout and length, with no stride and no memory. */
uniqd_array packed_like(const uniqd_array *view);

/* The elements that are sent. */
uniqd_array packed_source(const uniqd_array *view);
uint64_t packed_bytes(const uniqd_array *view);
/* Whether the packed form already lies at view_start(). */
bool packed_in_place(const uniqd_array *view);
/* Whether one packed copy serves both. */
bool packed_is_same(const uniqd_array *a, const uniqd_array *b);
/* The view as the daemon is to see it, once its packed form is at that handle and offset. */
uniqd_array packed_at(const uniqd_array *view, uint64_t handle, uint64_t offset);
