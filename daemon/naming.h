/* The requests that look up, open, list and remove named arrays. Each gives UNIQD_OK if it has
 * taken the envelope. */
#pragma once

#include "daemon/connection.h"

uniqd_status naming_lookup(struct envelope *envelope, const Uniqd__Lookup *message,
                           uniqd_error *err);
uniqd_status naming_open(struct envelope *envelope, const Uniqd__Reference *message,
                         uniqd_error *err);
uniqd_status naming_list(struct envelope *envelope, const Uniqd__List *message, uniqd_error *err);
uniqd_status naming_remove(struct envelope *envelope, ProtobufCBinaryData name, uniqd_error *err);
