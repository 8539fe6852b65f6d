/* Freeing what can block, on a worker, with nobody waiting for the end. */
#pragma once

#include "daemon/device/device.h"

/* Calls end() on a copy of the thing, or if memory is out on the thing itself, at once. home is the
 * device whose memory that frees, or NULL. */
void dispose(uv_loop_t *loop, struct device *location, void (*end)(void *thing), void *thing,
             size_t size);
