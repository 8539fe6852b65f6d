/* What the public calls share. All of it is called without the lock. */
#pragma once

#include <stdio.h>

#include "client/lib/job/client.h"
#include "proto/util/error.h"

/* Returns from a public call if the argument is NULL. */
#define REQUIRE(pointer)                                                                           \
    TRY((pointer) ? UNIQD_OK                                                                       \
                  : error_set(err, UNIQD_E_INVALID, "%s: " #pointer " is NULL", __func__))

#define SET_TEXT(field, text) snprintf(field, sizeof(field), "%.*s", (int)sizeof(field) - 1, text)

/* Copies a struct that begins with its size, from a program built with an older or newer header. */
uniqd_status read_sized(void *to, size_t size, const void *from, const char *what,
                        uniqd_error *err);

/* rpc_call(), with the client's lock and deadline. */
uniqd_status client_query(uniqd_client *client, struct outgoing outgoing, Uniqd__Reply **out,
                          uniqd_error *err);

/* Reserves `more` items in a vector from malloc() that only this has grown. */
uniqd_status vector_reserve(void **items, uint64_t count, uint64_t more, size_t size,
                            uniqd_error *err);
