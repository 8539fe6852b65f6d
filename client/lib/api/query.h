/* What the calls that ask about the daemon's state share. None needs the lock. */
#pragma once

#include <stdio.h>

#include "client/lib/job/client.h"

#define SET_TEXT(field, text) snprintf(field, sizeof(field), "%.*s", (int)sizeof(field) - 1, text)

/* ask(), with the client's patience. */
uniqd_status inquire(uniqd_client *client, struct outgoing outgoing, Uniqd__Reply **out,
                     uniqd_error *err);

/* Makes room for another page in a list from malloc() that only this has grown. */
uniqd_status list_grow(void **items, uint64_t count, uint64_t more, size_t size, uniqd_error *err);
