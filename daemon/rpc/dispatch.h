/* The one handler that every endpoint gives its requests to. */
#pragma once

#include "daemon/rpc/services.h"

/* After users_init(). */
void dispatch_init(struct services *services);

/* Answers the request, now or later. sent_size exceeds the request's frame_size when the endpoint
 * kept only the start of an oversized frame. */
void request_dispatch(struct request *request, size_t sent_size);
