#include "client/cargo.h"

#include "proto/base.h"

uniqd_array packed_like(const uniqd_array *array) {
    return (uniqd_array){array->type, array->length, .record = array->record};
}

uniqd_array cargo_of(const uniqd_array *array) {
    uniqd_array cargo = *array;
    if (array->stride != UNIQD_BROADCAST) return cargo;
    cargo.length = MIN(array->length, 1);
    cargo.stride = 0;
    return cargo;
}

uint64_t cargo_bytes(const uniqd_array *array) {
    const uniqd_array cargo = cargo_of(array);
    return array_bytes(&cargo);
}

bool cargo_is_ready(const uniqd_array *array) {
    const uniqd_array cargo = cargo_of(array);
    return array_is_packed(&cargo);
}

bool cargo_is_same(const uniqd_array *a, const uniqd_array *b) {
    if (array_start(a) != array_start(b) || cargo_bytes(a) != cargo_bytes(b)) return false;
    if (cargo_is_ready(a) && cargo_is_ready(b)) return true;
    return array_stride(a) == array_stride(b) && element_size(a) == element_size(b);
}

static inline void gather(char *to, const char *from, uint64_t length, int64_t stride,
                          size_t size) {
    for (uint64_t i = 0; i < length; i++) memcpy(to + i * size, from + (int64_t)i * stride, size);
}

void cargo_pack(const uniqd_array *array, void *to) {
    const char *from = array_start(array);
    if (cargo_is_ready(array)) {
        memcpy(to, from, cargo_bytes(array));
        return;
    }
    const int64_t stride = array_stride(array);
    /* With a constant size, each copy is one move and no call. */
    switch (element_size(array)) {
    case 1: gather(to, from, array->length, stride, 1); break;
    case 2: gather(to, from, array->length, stride, 2); break;
    case 4: gather(to, from, array->length, stride, 4); break;
    case 8: gather(to, from, array->length, stride, 8); break;
    default: gather(to, from, array->length, stride, element_size(array));
    }
}

uniqd_array cargo_delivered(const uniqd_array *array, uint64_t handle, uint64_t offset) {
    uniqd_array delivered = packed_like(array);
    delivered.handle = handle;
    delivered.offset = offset;
    if (array->stride == UNIQD_BROADCAST) delivered.stride = UNIQD_BROADCAST;
    return delivered;
}
