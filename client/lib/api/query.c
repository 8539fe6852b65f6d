#include "client/lib/api/query.h"

#include <stdlib.h>

#include "proto/util/error.h"

uniqd_status inquire(uniqd_client *client, struct outgoing outgoing, Uniqd__Reply **out,
                     uniqd_error *err) {
    channel_lock(&client->channel);
    const uniqd_status status = ask(&client->channel, outgoing, client_patience(client), out, err);
    channel_unlock(&client->channel);
    return status;
}

static uint64_t room_for(uint64_t count) {
    uint64_t room = 1;
    while (room < count) room *= 2;
    return room;
}

uniqd_status list_grow(void **items, uint64_t count, uint64_t more, size_t size, uniqd_error *err) {
    if (*items && count + more <= room_for(count)) return UNIQD_OK;
    void *grown = reallocarray(*items, room_for(count + more), size);
    if (!grown) return error_set(err, UNIQD_E_NOMEM, "no memory for a listing");
    *items = grown;
    return UNIQD_OK;
}
