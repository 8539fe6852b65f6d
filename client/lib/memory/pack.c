#include "client/lib/memory/pack.h"

#include "client/lib/memory/embedded.h"
#include "kernels/cpu/cpu.h"
#include "proto/util/base.h"
#include "proto/util/error.h"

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

uniqd_status cargo_pack(const uniqd_array *array, void *to, uniqd_error *err) {
    uniqd_job copy = {.operation = UNIQD_OP_COPY, .input = cargo_of(array)};
    copy.output = packed_like(&copy.input);
    copy.output.data = to;
    return embedded_run(&copy, &(struct task){0}, &(uniqd_result){0}, err);
}

uniqd_status cargo_pack_for_daemon(const uniqd_array *array, void *to, uniqd_error *err) {
    if (!cargo_is_ready(array)) return cargo_pack(array, to, err);
    struct backend *cpu;
    TRY(embedded_backend(&cpu, err));
    cpu_copy_uncached(cpu, to, array_start(array), cargo_bytes(array));
    return UNIQD_OK;
}

uniqd_array cargo_delivered(const uniqd_array *array, uint64_t handle, uint64_t offset) {
    uniqd_array delivered = packed_like(array);
    delivered.handle = handle;
    delivered.offset = offset;
    if (array->stride == UNIQD_BROADCAST) delivered.stride = UNIQD_BROADCAST;
    return delivered;
}
