/* Clears a GPU that is taken back of everything that needs its context. */
#pragma once

#include "daemon/device/device.h"

struct server;

/* From now on it gets no new work. Its jobs have drain_seconds to end. */
void drain_begin(struct server *server, struct device *gpu);

/* To be called until it gives true, when the GPU can be closed. */
bool drain_advance(struct server *server, struct device *gpu);
