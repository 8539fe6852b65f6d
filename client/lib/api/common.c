#include "client/lib/api/common.h"

#include <stdlib.h>

/* A larger size is a field that was never set. */
enum { MAX_STRUCT_BYTES = 4096 };

uniqd_status read_sized(void *to, size_t size, const void *from, const char *what,
                        uniqd_error *err) {
    const size_t given = *(const size_t *)from;
    if (given < sizeof given || given > MAX_STRUCT_BYTES)
        return error_set(err, UNIQD_E_INVALID, "the size field is %zu; set it to sizeof(%s)", given,
                         what);
    for (size_t i = size; i < given; i++)
        if (((const char *)from)[i])
            return error_set(err, UNIQD_E_INVALID, "%s sets a field that libuniqd %s does not know",
                             what, UNIQD_VERSION);
    if (given < size) memset(to, 0, size);
    memcpy(to, from, MIN(given, size));
    return UNIQD_OK;
}

uniqd_status client_query(uniqd_client *client, struct outgoing outgoing, Uniqd__Reply **out,
                          uniqd_error *err) {
    struct channel *channel = &client->channel;
    return WITH_LOCK(channel, rpc_call(channel, outgoing, client_deadline(client), out, err));
}

uniqd_status vector_reserve(void **items, uint64_t count, uint64_t more, size_t size,
                            uniqd_error *err) {
    uint64_t capacity = 1;
    while (capacity < count + more) capacity *= 2;
    if (*items && count > capacity / 2) return UNIQD_OK; /* it has that capacity already */
    void *grown = reallocarray(*items, capacity, size);
    if (!grown) return error_set(err, UNIQD_E_NOMEM, "no memory for a listing");
    *items = grown;
    return UNIQD_OK;
}
