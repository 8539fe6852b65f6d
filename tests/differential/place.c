#include "tests/differential/place.h"

#include <stdlib.h>
#include <string.h>

#include "proto/error.h"
#include "tests/differential/reference.h"
#include "tests/support/harness.h"

enum { WIDEST_VECTOR = 64 };

/* Of the exact size, so that a sanitizer sees a read past the end. */
static uniqd_status host_alloc(uniqd_type type, uint64_t length, uniqd_array *out,
                               uniqd_error *err) {
    const size_t bytes = MAX(length * uniqd_type_size(type), 1);
    void *memory;
    if (posix_memalign(&memory, WIDEST_VECTOR, bytes) != 0)
        return error_set(err, UNIQD_E_NOMEM, "the test has no memory for %zu bytes", bytes);
    *out = (uniqd_array){.type = type, .length = length, .data = memset(memory, 0, bytes)};
    return UNIQD_OK;
}

uniqd_status storage_alloc(uniqd_client *client, enum storage storage, uniqd_type type,
                           uint64_t length, uniqd_array *out, uniqd_error *err) {
    if (storage == IN_HOST) return host_alloc(type, length, out, err);
    if (storage == IN_SHARED) return uniqd_alloc_shared(client, type, length, out, err);
    const uniqd_place on = storage == IN_GPU ? UNIQD_ON_GPU : UNIQD_ON_CPU;
    return uniqd_alloc_resident(client, type, length, on, out, err);
}

uniqd_status storage_free(uniqd_client *client, enum storage storage, uniqd_array array,
                          uniqd_error *err) {
    if (storage != IN_HOST) return uniqd_free(client, array, err);
    free(array.data);
    return UNIQD_OK;
}

uniqd_status storage_write(uniqd_client *client, uniqd_array to, const void *from,
                           uniqd_error *err) {
    if (to.handle) return uniqd_copy(client, uniqd_view(to.type, from, to.length), to, err);
    if (to.length) memcpy((char *)to.data + to.offset, from, array_bytes(&to));
    return UNIQD_OK;
}

uniqd_status storage_read(uniqd_client *client, uniqd_array from, void *to, uniqd_error *err) {
    if (from.handle) return uniqd_copy(client, from, uniqd_view(from.type, to, from.length), err);
    if (from.length) memcpy(to, (char *)from.data + from.offset, array_bytes(&from));
    return UNIQD_OK;
}

static char *write_guard(char *to, size_t width, struct guard guard) {
    for (uint64_t i = 0; i < guard.length; i++) element_set(to, width, i, guard.bits);
    return to + guard.length * width;
}

uniqd_status place(uniqd_client *client, const uniqd_array *array, const struct layout *layout,
                   struct placed *out, uniqd_error *err) {
    const size_t width = uniqd_type_size(array->type);
    const uint64_t length = layout->before.length + array->length + layout->after.length;
    out->storage = layout->storage;
    out->image = test_alloc(length * width);
    char *start = write_guard(out->image, width, layout->before);
    write_guard(mempcpy(start, array->data, array_bytes(array)), width, layout->after);

    TRY(storage_alloc(client, layout->storage, array->type, length, &out->whole, err));
    out->view = uniqd_subarray(out->whole, layout->before.length, array->length);
    return storage_write(client, out->whole, out->image, err);
}

uniqd_status placed_release(uniqd_client *client, struct placed *placed, uniqd_error *err) {
    free(placed->image);
    return placed->whole.type ? storage_free(client, placed->storage, placed->whole, err)
                              : UNIQD_OK;
}
