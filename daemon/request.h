/* The one handler that every endpoint gives its requests to. */
#pragma once

#include "daemon/connection.h"

/* Answers the envelope, now or later. sent_size exceeds the envelope's frame_size when the endpoint
 * kept only the start of an oversized frame. */
void request_handle(struct envelope *envelope, size_t sent_size);
