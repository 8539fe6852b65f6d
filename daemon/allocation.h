/* The request for a resident array. */
#pragma once

#include "daemon/connection.h"

/* Gives UNIQD_OK if it has taken the envelope. */
uniqd_status allocation_begin(struct envelope *envelope, const Uniqd__Allocate *message,
                              uniqd_error *err);
