/* The requests that write a named array. Each gives UNIQD_OK if it has taken the request. */
#pragma once

#include "daemon/rpc/services.h"
#include "proto/wire/frame.h"

uniqd_status put_begin(struct request *request, const Uniqd__Put *message, uniqd_error *err);
uniqd_status put_append(struct request *request, const Uniqd__Append *message,
                        const struct frame *frame, uniqd_error *err);
uniqd_status put_commit(struct request *request, uint64_t number, uniqd_error *err);
uniqd_status put_abandon(struct request *request, uint64_t number, uniqd_error *err);

/* Ends the put, if there is one: a request of its was refused before it got here. */
void put_fail(struct connection *connection, uint64_t number);
void puts_abandon_all(struct connection *connection);
