/* The request for a resident array. */
#pragma once

#include "daemon/rpc/services.h"

/* Gives UNIQD_OK if it has taken the request. */
uniqd_status allocation_begin(struct request *request, const Uniqd__Allocate *message,
                              uniqd_error *err);
