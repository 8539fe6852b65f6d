/* Lists of children that come ahead of their job, which one message cannot hold. */
#pragma once

#include "daemon/peer/connection.h"
#include "proto/wire/codec.h"

/* Adds to the list with that number, or begins it. On success it answers the request. */
uniqd_status child_list_add(struct request *request, const Uniqd__Children *message,
                            uniqd_error *err);
/* Ends the list. Its children become the caller's, to be charged for. */
uniqd_status child_list_take(struct connection *connection, uint64_t number, struct job_parts *out,
                             uniqd_error *err);

/* Accepts a number that no list has. */
void child_list_drop(struct connection *connection, uint64_t number);
void child_lists_drop_all(struct connection *connection);
