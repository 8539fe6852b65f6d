/* The requests that look up, open, list and remove named arrays. Each gives UNIQD_OK if it has
 * taken the request. */
#pragma once

#include "daemon/rpc/services.h"

uniqd_status named_lookup(struct request *request, const Uniqd__Lookup *message, uniqd_error *err);
uniqd_status named_open(struct request *request, const Uniqd__Reference *message, uniqd_error *err);
uniqd_status named_list(struct request *request, const Uniqd__List *message, uniqd_error *err);
uniqd_status named_remove(struct request *request, ProtobufCBinaryData name, uniqd_error *err);
